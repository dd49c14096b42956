# Finds what the build needs, or names the package that is missing.

find_package(PkgConfig QUIET)
if(NOT PKG_CONFIG_FOUND)
  message(FATAL_ERROR "pkg-config is missing: install pkg-config, or run scripts/build")
endif()

function(require_library target module package)
  pkg_check_modules(${target} QUIET IMPORTED_TARGET GLOBAL ${module})
  if(NOT ${target}_FOUND)
    message(FATAL_ERROR "${module} is missing: install ${package}, or run scripts/build")
  endif()
endfunction()

require_library(protobuf_c "libprotobuf-c>=1.4.0" libprotobuf-c-dev)
require_library(yaml yaml-0.1 libyaml-dev)
require_library(xxhash libxxhash libxxhash-dev)
require_library(blas openblas libopenblas-dev)
set(core_libraries PkgConfig::protobuf_c PkgConfig::yaml PkgConfig::xxhash PkgConfig::blas m)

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
