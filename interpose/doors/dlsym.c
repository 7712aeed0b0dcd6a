/* The way in for programs that open a loader without layers. dlsym itself is in jump.S. */
#include "base/process.h"
#include "doors/loaders.h"

/* Returned in two registers: the answer, or else the function to jump to. */
struct dlsym_choice {
    void *answer;
    void *real;
};

struct dlsym_choice dlsym_choose(void *library, const char *name, const void *caller);

/* Sanitizers look up their functions before they can serve any, so for other names this calls nothing of
 * theirs. */
UNSANITIZED struct dlsym_choice dlsym_choose(void *library, const char *name, const void *caller)
{
    bool of_opencl = name[0] == 'c' && name[1] == 'l' && name[2] >= 'A' && name[2] <= 'Z';
    return (struct dlsym_choice){of_opencl ? loaders_substitute(library, name, caller) : NULL,
                                 calls_real_dlsym()};
}
