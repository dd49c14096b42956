# The stand-in for a GPU. It is never installed, and lies where no command looks for a module.
add_device_module(regraft_host_device ${PROJECT_BINARY_DIR}/host-device host_device.c host_module.c)
target_link_libraries(regraft_host_device PRIVATE PkgConfig::regraft_blas m)
