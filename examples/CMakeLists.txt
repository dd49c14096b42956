# The C and C++ examples, as a project that uses an installed regraft.
cmake_minimum_required(VERSION 3.22)
project(regraft_examples LANGUAGES C CXX)

find_package(regraft 0.1 REQUIRED)

add_executable(optimize optimize.c)
target_link_libraries(optimize PRIVATE regraft::regraft)

add_executable(in_memory in_memory.cpp)
target_compile_features(in_memory PRIVATE cxx_std_17)
target_link_libraries(in_memory PRIVATE regraft::static)
