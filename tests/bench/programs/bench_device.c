/* Names what is being measured, one line each: the platform, the device and the driver's version. */
#include "bench.h"

int main(void)
{
    char platform[1024], device[1024], version[1024];
    struct app app = app_open(0);
    CHECK(clGetPlatformInfo(app.platform, CL_PLATFORM_NAME, sizeof platform, platform, NULL));
    CHECK(clGetDeviceInfo(app.device, CL_DEVICE_NAME, sizeof device, device, NULL));
    CHECK(clGetDeviceInfo(app.device, CL_DRIVER_VERSION, sizeof version, version, NULL));
    printf("%s\n%s\n%s\n", platform, device, version);
    app_close(&app);
    return 0;
}
