#include "tests/backend_cuda/host_device.h"

rg_device *rg_device_open(rg_error *error)
{
    (void)error;
    return (rg_device *)&host_device;
}
