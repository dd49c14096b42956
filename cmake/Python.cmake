# The Python package as links in python/, so that PYTHONPATH=build/python uses this build.

set(package_dir ${PROJECT_BINARY_DIR}/python/regraft)
file(REMOVE_RECURSE ${package_dir})
file(MAKE_DIRECTORY ${package_dir})
file(GLOB package_files CONFIGURE_DEPENDS python/regraft/*.py python/regraft/py.typed)
foreach(path IN LISTS package_files ITEMS ${PROJECT_BINARY_DIR}/libregraft.so
                                        ${PROJECT_BINARY_DIR}/regraft)
  cmake_path(GET path FILENAME name)
  file(CREATE_LINK ${path} ${package_dir}/${name} SYMBOLIC)
endforeach()
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/python/_regraft_command.py
     ${PROJECT_BINARY_DIR}/python/_regraft_command.py SYMBOLIC)
