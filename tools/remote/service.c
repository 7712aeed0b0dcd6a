#include "tools/remote/service.h"

#include "tools/remote/server.h"
#include "tools/remote/shared.h"
#include "tools/remote/upload.h"

void service_start(void)
{
    shared_start();
    server_prepare();
}

void service_finish(void)
{
    shared->finishing = true;
}

void service_fetch(int client, struct digest key, bool lease)
{
    fetch_serve(client, key, lease);
}

void service_upload(struct digest key)
{
    upload_conclude(key, true);
}

void service_abandon(struct digest key)
{
    upload_conclude(key, false);
}
