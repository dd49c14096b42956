# What a wheel holds besides Python: the library inside the package, and the command as a native
# program, which starts sooner than Python could. Where the installer will put the two is not known,
# so each has its own copy of the modules that it opens.

# Of all OpenBLAS, the two functions that we call and what they need.
set(blas_exports ${PROJECT_BINARY_DIR}/blas.map)
file(CONFIGURE OUTPUT ${blas_exports} CONTENT "{ global: cblas_sgemm; cblas_dgemm; local: *; };")
file(CONFIGURE OUTPUT blas.c CONTENT "")
add_library(regraft_blas MODULE ${PROJECT_BINARY_DIR}/blas.c)
target_link_libraries(regraft_blas PRIVATE PkgConfig::regraft_blas m pthread)
target_link_options(regraft_blas PRIVATE
  LINKER:--undefined=cblas_sgemm,--undefined=cblas_dgemm,--version-script=${blas_exports}
  LINKER:--gc-sections,--no-undefined)

set(modules regraft_blas)
if(TARGET regraft_cuda)
  list(APPEND modules regraft_cuda)
endif()

# A wheel has no links, so the library has one name.
set_property(TARGET regraft_shared PROPERTY VERSION)
set_property(TARGET regraft_shared PROPERTY SOVERSION)
set_property(TARGET regraft_shared PROPERTY INSTALL_RPATH $ORIGIN)
install(TARGETS regraft_shared ${modules} DESTINATION regraft)

set_property(TARGET regraft PROPERTY INSTALL_RPATH $ORIGIN/../${CMAKE_INSTALL_LIBDIR})
install(TARGETS regraft DESTINATION ${SKBUILD_SCRIPTS_DIR})
install(TARGETS ${modules} DESTINATION ${SKBUILD_DATA_DIR}/${CMAKE_INSTALL_LIBDIR})
install(DIRECTORY ${share_dir} DESTINATION ${SKBUILD_DATA_DIR})

# The licences of the libraries inside ask that their notices go along.
foreach(package protobuf-c yaml xxhash jansson openblas)
  install(FILES /usr/share/doc/lib${package}-dev/copyright RENAME ${package}.txt
    DESTINATION ${SKBUILD_METADATA_DIR}/licenses OPTIONAL)
endforeach()
install(FILES /usr/share/doc/zlib1g-dev/copyright RENAME zlib.txt
  DESTINATION ${SKBUILD_METADATA_DIR}/licenses OPTIONAL)
