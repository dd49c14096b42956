# The command, and the manual page and shell completions that are written from its tables.

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.c)
list(FILTER cli_sources EXCLUDE REGEX "/main\\.c$")
add_library(regraft_cli OBJECT ${cli_sources} ${system_sources})
target_include_directories(regraft_cli PUBLIC ${PROJECT_SOURCE_DIR})
if(SKBUILD)
  target_link_libraries(regraft_cli PUBLIC regraft::regraft ${system_libraries})
else()
  target_link_libraries(regraft_cli PUBLIC regraft::static)
endif()

add_executable(regraft cli/main.c)
target_link_libraries(regraft PRIVATE regraft_cli)

if(REGRAFT_NATIVE_BUILD)
  set(share_dir ${REGRAFT_NATIVE_BUILD}/share)
  return()
endif()

file(GLOB describe_sources CONFIGURE_DEPENDS cli/describe/*.c)
add_executable(regraft_describe ${describe_sources})
target_link_libraries(regraft_describe PRIVATE regraft_cli)

# Laid out as under a prefix's share/.
set(share_dir ${PROJECT_BINARY_DIR}/share)
function(describe path)
  cmake_path(GET path PARENT_PATH folder)
  file(MAKE_DIRECTORY ${share_dir}/${folder})
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/cli/describe/)
  add_custom_command(OUTPUT ${share_dir}/${path}
                     COMMAND regraft_describe ${ARGN} > ${share_dir}/${path}
                     DEPENDS regraft_describe ${ARGN} VERBATIM)
  target_sources(regraft_share PRIVATE ${share_dir}/${path})
endfunction()

add_custom_target(regraft_share ALL)
describe(man/man1/regraft.1)
describe(bash-completion/completions/regraft completion.bash)
describe(zsh/site-functions/_regraft completion.zsh)
describe(fish/vendor_completions.d/regraft.fish completion.fish)
