# libregraft as regraft::regraft (shared) and regraft::static. Each defines the functions of
# regraft.h and no other symbol, so neither can clash with another ONNX in the same program.

set(library_objects $<TARGET_OBJECTS:regraft_api> $<TARGET_OBJECTS:regraft_core>
  $<TARGET_OBJECTS:regraft_image>)

# The number in the soname. It changes only if a released function or struct does.
set(abi_version 0)

add_library(regraft_shared SHARED ${library_objects})
set_target_properties(regraft_shared PROPERTIES
  OUTPUT_NAME regraft EXPORT_NAME regraft VERSION ${PROJECT_VERSION} SOVERSION ${abi_version})
target_link_libraries(regraft_shared PRIVATE ${core_libraries})
add_library(regraft::regraft ALIAS regraft_shared)
if(NOT WIN32 AND NOT APPLE)
  set(version_script ${CMAKE_CURRENT_LIST_DIR}/exports.map)
  set_property(TARGET regraft_shared PROPERTY LINK_DEPENDS ${version_script})
  target_link_options(regraft_shared PRIVATE LINKER:--version-script=${version_script})
endif()

# A wheel needs no more. What follows needs the tools of Linux.
if(SKBUILD)
  return()
endif()

# An archive has no visibility of its own, so its objects become one whose hidden names are local.
set(merged_object ${PROJECT_BINARY_DIR}/regraft.o)
add_custom_command(
  OUTPUT ${merged_object}
  COMMAND ${CMAKE_LINKER} -r -o ${merged_object} ${library_objects}
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${merged_object}
  DEPENDS regraft_api regraft_core regraft_image ${library_objects}
  COMMAND_EXPAND_LISTS VERBATIM)
add_library(regraft_static STATIC ${merged_object})
set_target_properties(regraft_static PROPERTIES
  OUTPUT_NAME regraft EXPORT_NAME static LINKER_LANGUAGE C)
target_link_libraries(regraft_static INTERFACE
  "$<BUILD_INTERFACE:${core_libraries}>" "$<INSTALL_INTERFACE:${core_link_flags}>")

# Users in the same build get a folder with the public header alone.
set(public_headers ${PROJECT_BINARY_DIR}/include)
file(MAKE_DIRECTORY ${public_headers})
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/api/regraft.h ${public_headers}/regraft.h SYMBOLIC)

foreach(library regraft_shared regraft_static)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${public_headers}>)
endforeach()
add_library(regraft::static ALIAS regraft_static)
