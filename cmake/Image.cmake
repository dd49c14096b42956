# The image of the built-in rules (engine/language/image.h). The core's own objects make it, so it
# is a library of its own, which all that links the core gets too.

set(image_source ${generated_dir}/image.c)
if(REGRAFT_NATIVE_BUILD)
  set(image_source ${REGRAFT_NATIVE_BUILD}/generated/image.c)
elseif(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
  file(CONFIGURE OUTPUT ${image_source} CONTENT
    "#include \"engine/language/image.h\"\nconst rg_str rg_builtin_image = {0};\n")
else()
  add_executable(regraft_write_image cmake/write_image.c $<TARGET_OBJECTS:regraft_core>)
  target_include_directories(regraft_write_image PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(regraft_write_image PRIVATE ${core_libraries})
  add_custom_command(OUTPUT ${image_source} COMMAND regraft_write_image > ${image_source}
                     DEPENDS regraft_write_image VERBATIM)
endif()

add_library(regraft_image STATIC ${image_source})
target_include_directories(regraft_image PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(regraft_core INTERFACE regraft_image)
