# What a wheel holds besides Python. The library, the command and the modules that they open all lie
# inside the package, so that they find one another wherever the installer puts it.

# A wheel has no links, so the library has one name.
set_property(TARGET regraft_shared PROPERTY VERSION)
set_property(TARGET regraft_shared PROPERTY SOVERSION)
set_target_properties(regraft regraft_shared PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
if(APPLE)
  set_property(TARGET regraft PROPERTY INSTALL_RPATH @loader_path)
else()
  set_property(TARGET regraft PROPERTY INSTALL_RPATH $ORIGIN)
endif()

install(PROGRAMS $<TARGET_FILE:regraft> $<TARGET_FILE:regraft_shared> DESTINATION regraft)
if(TARGET regraft_cuda)
  install(TARGETS regraft_cuda DESTINATION regraft)
endif()
install(FILES python/_regraft_command.py DESTINATION .)
install(DIRECTORY ${share_dir}/ DESTINATION ${SKBUILD_DATA_DIR}/share)

if(openblas_files)
  install(PROGRAMS ${openblas_files} DESTINATION regraft/openblas)
  file(GLOB_RECURSE notice ${REGRAFT_OPENBLAS}/scipy_openblas32-*/LICENSE.txt)
  list(APPEND toolchain_notices openblas ${notice})
endif()
while(toolchain_notices)
  list(POP_FRONT toolchain_notices name notice)
  install(FILES ${notice} RENAME ${name}.txt DESTINATION ${notices_dir})
endwhile()
