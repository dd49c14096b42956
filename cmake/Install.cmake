# What `cmake --install` gives. Nothing in it names the prefix, so the result can be moved.

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/regraft)
set(pkgconfig_dir ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

install(TARGETS regraft)
install(TARGETS regraft_shared regraft_static EXPORT regraft
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES api/regraft.h TYPE INCLUDE)
install(DIRECTORY ${share_dir}/ DESTINATION ${CMAKE_INSTALL_DATAROOTDIR})

install(EXPORT regraft NAMESPACE regraft:: FILE regraft-config.cmake DESTINATION ${package_dir})
write_basic_package_version_file(regraft-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/regraft-config-version.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH includes_from_libraries
     ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN core_link_flags " " private_flags)
file(CONFIGURE OUTPUT regraft.pc @ONLY CONTENT [[
libdir=${pcfiledir}/..
includedir=${libdir}/@includes_from_libraries@

Name: regraft
Description: @PROJECT_DESCRIPTION@
Version: @PROJECT_VERSION@
Cflags: -I${includedir}
Libs: -L${libdir} -lregraft
Libs.private: @private_flags@
]])
install(FILES ${PROJECT_BINARY_DIR}/regraft.pc DESTINATION ${pkgconfig_dir})
