# The stand-in for a GPU. It is never installed, and lies where no command looks for a module.
add_device_module(regraft_host_device ${PROJECT_BINARY_DIR}/host-device host_device.c host_module.c)
target_link_libraries(regraft_host_device PRIVATE PkgConfig::regraft_blas m)

if(REGRAFT_TESTS)
  add_library(cuda_test_support STATIC host_device.c sweep.c)
  target_link_libraries(cuda_test_support PUBLIC test_support PkgConfig::regraft_blas)

  function(add_cuda_test name)
    add_executable(${name} ${ARGN})
    target_link_libraries(${name} PRIVATE cuda_test_support)
    add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  endfunction()

  add_cuda_test(test_cuda_products test_products.c)
  add_cuda_test(test_cuda_backend test_backend.c)
endif()

# The module's own C code, with the real cuBLASLt's descriptors and a simulation of all the rest.
if(REGRAFT_TESTS AND REGRAFT_CUDA)
  add_cuda_test(test_cuda_module toolkit/test_module.c toolkit/simulation.c)
  add_cuda_test(test_cuda_benchmark ${PROJECT_SOURCE_DIR}/bench/cuda_products.c toolkit/simulation.c)
  target_compile_definitions(test_cuda_benchmark PRIVATE SHRINK=8 ROUNDS=1 CALLS=1)
  foreach(name test_cuda_module test_cuda_benchmark)
    target_link_libraries(${name} PRIVATE regraft_cuda_calls)
  endforeach()
endif()
