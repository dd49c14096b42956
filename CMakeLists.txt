cmake_minimum_required(VERSION 3.22)
project(regraft VERSION 0.1.0 LANGUAGES C)

option(REGRAFT_TESTS "Build the unit tests" OFF)
option(REGRAFT_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE)
add_compile_options("$<$<COMPILE_LANGUAGE:C>:-Wall;-Wextra;-Wshadow;-Wvla;-Wstrict-prototypes;-Wmissing-prototypes;-Wno-missing-field-initializers;-Werror;-fno-math-errno>")
if(REGRAFT_SANITIZE)
  add_compile_options("$<$<COMPILE_LANGUAGE:C>:-fsanitize=address,undefined,float-cast-overflow;-fno-sanitize-recover=all>")
  add_link_options(-fsanitize=address,undefined)
endif()

include(cmake/Dependencies.cmake)
include(cmake/Generated.cmake)

# Every layer below the public interface. Unit tests link this to reach internal functions.
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS
  base/*.c ir/*.c ops/*.c onnx_io/*.c engine/*.c verify/*.c)
add_library(regraft_core OBJECT ${core_sources} ${generated_sources})
target_include_directories(regraft_core PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(regraft_core SYSTEM PUBLIC ${generated_dir})
target_link_libraries(regraft_core PUBLIC ${core_libraries})

# The library: api/regraft.h and its implementation.
file(GLOB api_sources CONFIGURE_DEPENDS api/*.c)
add_library(regraft_library STATIC ${api_sources} $<TARGET_OBJECTS:regraft_core>)
set_target_properties(regraft_library PROPERTIES OUTPUT_NAME regraft)
target_compile_definitions(regraft_library PRIVATE RG_VERSION="${PROJECT_VERSION}")
target_link_libraries(regraft_library PRIVATE regraft_core)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.c)
add_executable(regraft ${cli_sources})
target_include_directories(regraft PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(regraft PRIVATE regraft_library)
target_link_options(regraft PRIVATE LINKER:--gc-sections)

if(REGRAFT_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
endif()
