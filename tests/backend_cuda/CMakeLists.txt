# The stand-in for a GPU. It is never installed, and lies where no command looks for a module.
add_device_module(regraft_host_device ${PROJECT_BINARY_DIR}/host-device host_device.c host_module.c)
target_link_libraries(regraft_host_device PRIVATE PkgConfig::regraft_blas m)

# The same with the real module's kernels, whose PTX is translated to C.
if(REGRAFT_CUDA)
  add_library(regraft_ptx OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/backend_cuda/module/entries.cu)
  target_include_directories(regraft_ptx PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(regraft_ptx PRIVATE $<TARGET_PROPERTY:regraft_cuda_kernels,COMPILE_OPTIONS>)
  set_target_properties(regraft_ptx PROPERTIES CUDA_PTX_COMPILATION ON CUDA_ARCHITECTURES 75-virtual)
  add_custom_command(
    OUTPUT kernels.c
    COMMAND ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/ptx/translate.py
            $<TARGET_OBJECTS:regraft_ptx> kernels.c
    DEPENDS regraft_ptx $<TARGET_OBJECTS:regraft_ptx> ptx/translate.py)
  set_property(SOURCE kernels.c PROPERTY COMPILE_OPTIONS -w -O0 -fwrapv -ffp-contract=off)
  add_device_module(regraft_ptx_device ${PROJECT_BINARY_DIR}/ptx-device
    host_device.c ptx/module.c kernels.c)
  target_link_libraries(regraft_ptx_device PRIVATE PkgConfig::regraft_blas m)
  set_target_properties(regraft_ptx_device PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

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
