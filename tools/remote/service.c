#include "tools/remote/service.h"

#include "tools/remote/server.h"
#include "tools/remote/shared.h"

void service_start(void)
{
    shared_start();
    server_prepare();
}

void service_finish(void)
{
    shared->finishing = true;
}
