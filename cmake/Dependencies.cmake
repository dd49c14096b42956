# Finds what the build needs, or names the package that is missing.

find_package(PkgConfig QUIET)
if(NOT PKG_CONFIG_FOUND)
  message(FATAL_ERROR "pkg-config is missing: install pkg-config, or run scripts/build")
endif()

# A wheel must work where our dependencies are missing, so it takes their archives.
if(SKBUILD)
  set(CMAKE_FIND_LIBRARY_SUFFIXES .a .so)
endif()

# Defines PkgConfig::regraft_<name>.
macro(require_library name module package)
  pkg_check_modules(regraft_${name} QUIET IMPORTED_TARGET GLOBAL ${module})
  if(NOT regraft_${name}_FOUND)
    message(FATAL_ERROR "${module} is missing: install ${package}, or run scripts/build")
  endif()
endmacro()

# The same, for one that users of the static library must link too.
macro(link_library name module package)
  require_library(${name} ${module} ${package})
  list(APPEND core_libraries PkgConfig::regraft_${name})
  list(APPEND core_link_flags ${regraft_${name}_LDFLAGS})
endmacro()

set(core_libraries m pthread ${CMAKE_DL_LIBS})
list(TRANSFORM core_libraries PREPEND -l OUTPUT_VARIABLE core_link_flags)
link_library(protobuf_c "libprotobuf-c>=1.4.0" libprotobuf-c-dev)
link_library(yaml yaml-0.1 libyaml-dev)
link_library(xxhash libxxhash libxxhash-dev)
link_library(json jansson libjansson-dev)
link_library(zlib zlib zlib1g-dev)

# Opened at the first product: see ops/kernels/blas.h.
require_library(blas openblas libopenblas-dev)
if(SKBUILD)
  set(blas_library libregraft_blas.so)
else()
  set(blas_library libopenblas.so.0)
endif()

find_program(PROTOC_C protoc-c)
if(NOT PROTOC_C)
  message(FATAL_ERROR "protoc-c is missing: install protobuf-c-compiler, or run scripts/build")
endif()

if(NOT Python3_EXECUTABLE AND EXISTS ${PROJECT_SOURCE_DIR}/.venv/bin/python)
  set(Python3_EXECUTABLE ${PROJECT_SOURCE_DIR}/.venv/bin/python)
endif()
find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
execute_process(
  COMMAND ${Python3_EXECUTABLE} -c "import onnx; print(onnx.__path__[0], end='')"
  OUTPUT_VARIABLE onnx_package RESULT_VARIABLE onnx_missing ERROR_QUIET)
if(onnx_missing)
  message(FATAL_ERROR "${Python3_EXECUTABLE} lacks the onnx package: "
                      "pip install -r requirements/build.txt, or run scripts/build")
endif()
