# A project that has regraft inside it, with everything under ThreadSanitizer.
cmake_minimum_required(VERSION 3.22)
project(threads LANGUAGES C)

add_compile_options(-fsanitize=thread -g1)
add_link_options(-fsanitize=thread)
add_subdirectory(../../.. regraft EXCLUDE_FROM_ALL)

add_executable(threads threads.c)
target_link_libraries(threads PRIVATE regraft::static)
