# The command with faults planted by the linker, so that the shipped code needs no hook for them.
add_executable(regraft-faulty faults.c ${PROJECT_SOURCE_DIR}/cli/main.c
  $<FILTER:$<TARGET_OBJECTS:regraft_cli>,EXCLUDE,/base/system/> $<TARGET_OBJECTS:regraft_api>)
target_link_libraries(regraft-faulty PRIVATE regraft_core)
target_include_directories(regraft-faulty PRIVATE ${public_headers})
set_target_properties(regraft-faulty PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

foreach(function rg_dim_min rg_dim_floor_div rg_dim_broadcast rg_dim_of_axis rg_infer_broadcast
    rg_editor_replace rg_editor_replace_node rg_graph_compact)
  target_link_options(regraft-faulty PRIVATE LINKER:--wrap=${function})
endforeach()
