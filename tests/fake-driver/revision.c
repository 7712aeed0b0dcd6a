/* Built once for each revision of the driver and of its compiler library, with NAME and REVISION defined. */
#include "fake.h"

#ifdef NAME
int NAME(void)
{
    return REVISION;
}
#endif
