# The CUDA backend. Its lowerings are plain C and always built. All that needs the Toolkit is in a
# module, which backend_cuda/load.c opens on demand.

option(REGRAFT_CUDA "Build the module that --backend cuda needs; needs the CUDA Toolkit" OFF)

set(cuda_module_name regraft-cuda-${PROJECT_VERSION})
file(RELATIVE_PATH libraries_from_command ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})

file(GLOB backend_sources CONFIGURE_DEPENDS backend_cuda/*.c backend_cuda/lowerings/*.c)
target_sources(regraft_core PRIVATE ${backend_sources})
set_property(SOURCE backend_cuda/load.c PROPERTY COMPILE_DEFINITIONS
  RG_CUDA_MODULE="${cuda_module_name}.so" RG_CUDA_MODULE_FOLDER="${libraries_from_command}")

# A module that the command opens when it lies in `folder`.
function(add_device_module target folder)
  add_library(${target} MODULE ${ARGN} ${PROJECT_SOURCE_DIR}/base/error.c)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  set_target_properties(${target} PROPERTIES
    PREFIX "" OUTPUT_NAME ${cuda_module_name} LIBRARY_OUTPUT_DIRECTORY ${folder})
endfunction()

if(REGRAFT_CUDA)
  # Machine code for Ampere, Ada and Hopper. For any other GPU the driver compiles the PTX.
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    set(CMAKE_CUDA_ARCHITECTURES 75-virtual 80-real 90-real)
  endif()
  enable_language(CUDA)
  find_package(CUDAToolkit 12 REQUIRED)

  add_library(regraft_cuda_calls OBJECT backend_cuda/module/lt.c backend_cuda/module/runtime.c)
  target_include_directories(regraft_cuda_calls PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(regraft_cuda_calls PUBLIC CUDA::cublasLt)

  # Without fused multiply-adds, the four basic operations round as they do on the CPU.
  add_library(regraft_cuda_kernels OBJECT EXCLUDE_FROM_ALL backend_cuda/module/entries.cu)
  target_include_directories(regraft_cuda_kernels PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(regraft_cuda_kernels PRIVATE
    --fmad=false $<$<BOOL:${REGRAFT_WARNINGS_AS_ERRORS}>:--Werror=all-warnings>)
  set_target_properties(regraft_cuda_kernels PROPERTIES CUDA_VISIBILITY_PRESET hidden)
  set(cuda_libraries regraft_cuda_calls regraft_cuda_kernels CUDA::cudart_static)

  add_device_module(regraft_cuda ${PROJECT_BINARY_DIR})
  target_link_libraries(regraft_cuda PRIVATE ${cuda_libraries})
  set_target_properties(regraft_cuda PROPERTIES
    INSTALL_RPATH ${CUDAToolkit_LIBRARY_DIR} BUILD_WITH_INSTALL_RPATH ON
    EXCLUDE_FROM_ALL ${REGRAFT_SANITIZE}) # the driver does not start under AddressSanitizer

  add_executable(cuda-products EXCLUDE_FROM_ALL bench/cuda_products.c)
  target_link_libraries(cuda-products PRIVATE regraft_core ${cuda_libraries})
  set_target_properties(cuda-products PROPERTIES BUILD_RPATH ${CUDAToolkit_LIBRARY_DIR})

  if(REGRAFT_INSTALL AND NOT SKBUILD)
    install(TARGETS regraft_cuda DESTINATION ${CMAKE_INSTALL_LIBDIR})
  endif()
endif()
