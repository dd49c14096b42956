cmake_minimum_required(VERSION 3.22)
project(regraft VERSION 0.1.0 LANGUAGES C
  DESCRIPTION "An ONNX-to-ONNX optimizer driven by readable rules")

option(REGRAFT_TESTS "Build the unit tests" OFF)
option(REGRAFT_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(REGRAFT_FUZZ "Build the fuzzers; needs clang" OFF)
option(REGRAFT_WARNINGS_AS_ERRORS "Stop at a compiler's warning" ${PROJECT_IS_TOP_LEVEL})
option(REGRAFT_INSTALL "Generate the install rules" ${PROJECT_IS_TOP_LEVEL})
set(REGRAFT_NATIVE_BUILD "" CACHE PATH "A build for this machine, if this one's programs cannot run")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE)
add_compile_options("$<$<COMPILE_LANGUAGE:C>:-Wall;-Wextra;-Wshadow;-Wvla;-Wstrict-prototypes;-Wmissing-prototypes;-Wno-missing-field-initializers;-fno-math-errno;-fno-trapping-math;-fopenmp-simd>")
# So that every platform computes the same as GCC does on x86-64.
if(NOT CMAKE_C_COMPILER_ID STREQUAL GNU OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_compile_options("$<$<COMPILE_LANGUAGE:C>:-ffp-contract=off;-fsigned-char>")
endif()
if(WIN32)
  add_compile_definitions(NTDDI_VERSION=0x0A000006 WIN32_LEAN_AND_MEAN
    _USE_MATH_DEFINES __USE_MINGW_ANSI_STDIO=1)
  add_link_options(LINKER:--stack,8388608) # as elsewhere
endif()
if(REGRAFT_WARNINGS_AS_ERRORS)
  add_compile_options($<$<COMPILE_LANGUAGE:C>:-Werror>)
endif()
if(REGRAFT_SANITIZE)
  add_compile_options("$<$<COMPILE_LANGUAGE:C>:-fsanitize=address,undefined,float-cast-overflow;-fno-sanitize-recover=all>")
  add_link_options(-fsanitize=address,undefined)
  # Checked loops cannot be vectorized, and clang would say so.
  add_compile_options($<$<COMPILE_LANG_AND_ID:C,Clang>:-Wno-pass-failed>)
endif()
if(REGRAFT_FUZZ)
  add_compile_options($<$<COMPILE_LANGUAGE:C>:-fsanitize=fuzzer-no-link>)
endif()

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)
include(cmake/Blas.cmake)
include(cmake/Generated.cmake)

# The command needs the platform layer too, and has its own copy, since the library hides it.
if(WIN32)
  file(GLOB system_sources CONFIGURE_DEPENDS base/system/windows/*.c)
else()
  file(GLOB system_sources CONFIGURE_DEPENDS base/system/posix/*.c)
endif()

# Every layer below the public interface. Unit tests link this to reach internal functions.
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS
  base/*.c ir/*.c ops/*.c onnx_io/*.c engine/*.c verify/*.c)
list(FILTER core_sources EXCLUDE REGEX "/base/system/[^/]*/[^/]*$")
add_library(regraft_core OBJECT ${core_sources} ${system_sources} ${generated_sources})
target_include_directories(regraft_core PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(regraft_core SYSTEM PUBLIC ${generated_dir})
target_link_libraries(regraft_core PUBLIC ${core_libraries})
set_property(SOURCE ops/kernels/blas.c PROPERTY COMPILE_DEFINITIONS
  RG_BLAS_LIBRARY="${blas_library}" RG_BLAS_PREFIX="${blas_prefix}")

include(cmake/Cuda.cmake)
include(cmake/Image.cmake)

# The implementation of api/regraft.h.
file(GLOB_RECURSE api_sources CONFIGURE_DEPENDS api/*.c)
add_library(regraft_api OBJECT ${api_sources})
target_compile_definitions(regraft_api PRIVATE RG_EXPORTING RG_VERSION="${PROJECT_VERSION}")
target_link_libraries(regraft_api PUBLIC regraft_core)

include(cmake/Libraries.cmake)
include(cmake/Command.cmake)
if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
  include(cmake/Python.cmake)
endif()
if(SKBUILD)
  include(cmake/Wheel.cmake)
elseif(REGRAFT_INSTALL)
  include(cmake/Install.cmake)
endif()

if(REGRAFT_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
endif()
if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
  add_subdirectory(tests/backend_cuda)
endif()
if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD AND NOT APPLE) # whose linker has no --wrap
  add_subdirectory(tests/verify/faulty)
endif()
if(REGRAFT_TESTS OR REGRAFT_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
