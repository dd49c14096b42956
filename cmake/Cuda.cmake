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

  set(cuda_module_sources ${PROJECT_SOURCE_DIR}/backend_cuda/module/lt.c
                          ${PROJECT_SOURCE_DIR}/backend_cuda/module/runtime.c)
  add_device_module(regraft_cuda ${PROJECT_BINARY_DIR}
                    ${cuda_module_sources} backend_cuda/module/entries.cu)
  target_link_libraries(regraft_cuda PRIVATE CUDA::cublasLt CUDA::cudart_static)
  set_target_properties(regraft_cuda PROPERTIES
    CUDA_VISIBILITY_PRESET hidden INSTALL_RPATH_USE_LINK_PATH ON)

  # Without fused multiply-adds, the four basic operations round as they do on the CPU.
  target_compile_options(regraft_cuda PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--fmad=false>)
  if(REGRAFT_WARNINGS_AS_ERRORS)
    target_compile_options(regraft_cuda PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--Werror=all-warnings>)
  endif()
  if(REGRAFT_INSTALL AND NOT SKBUILD)
    install(TARGETS regraft_cuda DESTINATION ${CMAKE_INSTALL_LIBDIR})
  endif()
endif()

if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
  add_subdirectory(tests/cuda)
endif()
