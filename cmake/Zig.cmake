# The toolchain of scripts/wheels: Zig's C compiler, which has the C library of every platform.
# ZIG_FOLDER is the ziglang package, and ZIG_TARGET such as aarch64-linux-gnu.2.28.

list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES ZIG_FOLDER ZIG_TARGET)
set(CMAKE_C_COMPILER ${ZIG_FOLDER}/zig cc -target ${ZIG_TARGET})
# Zig spends minutes on a C library for each level of optimization that it is asked to link at.
set(CMAKE_C_FLAGS_INIT "-O2 -s -fno-sanitize=undefined")
set(CMAKE_C_FLAGS_NONE -O0)
set(CMAKE_EXE_LINKER_FLAGS_INIT -O2)
set(CMAKE_SHARED_LINKER_FLAGS_INIT -O2)
set(CMAKE_LINK_DEPENDS_USE_LINKER OFF)
string(REGEX MATCH "^[^-]*" CMAKE_SYSTEM_PROCESSOR ${ZIG_TARGET})

# What the compiler links in, as pairs of a name and its notice.
set(toolchain_notices zig ${ZIG_FOLDER}/LICENSE)

# CMake insists on having the last tool of each, and our build calls neither.
if(ZIG_TARGET MATCHES windows)
  set(CMAKE_SYSTEM_NAME Windows)
  list(APPEND toolchain_notices mingw-w64 ${ZIG_FOLDER}/lib/libc/mingw/COPYING)
  set(CMAKE_RC_COMPILER ${ZIG_FOLDER}/zig)
elseif(ZIG_TARGET MATCHES macos)
  set(CMAKE_SYSTEM_NAME Darwin)
  set(CMAKE_INSTALL_NAME_TOOL ${ZIG_FOLDER}/zig)
else()
  set(CMAKE_SYSTEM_NAME Linux)
endif()
