# Our C libraries from their sources, for a wheel that cannot take them from the system.

set(REGRAFT_SOURCES "$ENV{REGRAFT_SOURCES}" CACHE PATH
  "A folder with the archives of the libraries, which are otherwise downloaded")

# Sets `folder` to the unpacked archive. Under whatever name, it is known by one of the hashes that
# follow `url`.
function(unpack name package url)
  if(REGRAFT_SOURCES)
    file(GLOB candidates ${REGRAFT_SOURCES}/*.tar.*)
    set(problem "it is not in ${REGRAFT_SOURCES}")
  else()
    set(candidates ${PROJECT_BINARY_DIR}/sources/${name}.tar.gz)
    file(DOWNLOAD ${url} ${candidates} STATUS status TLS_VERIFY ON INACTIVITY_TIMEOUT 60)
    list(GET status 1 problem)
    set(problem "downloading it gave ${problem}")
  endif()
  foreach(candidate IN LISTS candidates)
    file(SHA256 ${candidate} found)
    if(found IN_LIST ARGN)
      file(ARCHIVE_EXTRACT INPUT ${candidate} DESTINATION ${PROJECT_BINARY_DIR}/sources/${name})
      file(GLOB folder ${PROJECT_BINARY_DIR}/sources/${name}/*)
      set(folder ${folder} PARENT_SCOPE)
      return()
    endif()
  endforeach()
  set(folder "" PARENT_SCOPE)
  message(SEND_ERROR "${name} is missing: ${problem}. Install ${package}, or put\n  ${url}\n"
                     "in a folder and set REGRAFT_SOURCES to that folder.")
endfunction()

# bundle(NAME NOTICE HEADERS SOURCE...), with paths in `folder`, defines regraft_<name>.
function(bundle name notice headers)
  list(TRANSFORM ARGN PREPEND ${folder}/)
  file(GLOB sources ${ARGN})
  add_library(regraft_${name} OBJECT ${sources})
  target_include_directories(regraft_${name} SYSTEM PUBLIC ${folder}/${headers})
  target_compile_options(regraft_${name} PRIVATE -w)
  install(FILES ${folder}/${notice} RENAME ${name}.txt DESTINATION ${notices_dir})
endfunction()

set(protobuf-c_archive
  https://github.com/protobuf-c/protobuf-c/releases/download/v1.4.1/protobuf-c-1.4.1.tar.gz
  4cc4facd508172f3e0a4d3a8736225d472418aee35b4ad053384b137b220339f)
function(bundle_protobuf-c)
  bundle(protobuf-c LICENSE . protobuf-c/protobuf-c.c)
endfunction()

set(yaml_archive
  https://github.com/yaml/libyaml/archive/refs/tags/0.2.5.tar.gz
  fa240dbf262be053f3898006d502d514936c818e422afdcf33921c63bed9bf2e)
function(bundle_yaml)
  bundle(yaml License include src/api.c src/reader.c src/scanner.c src/parser.c src/loader.c)
  target_compile_definitions(regraft_yaml PUBLIC YAML_DECLARE_STATIC PRIVATE
    YAML_VERSION_MAJOR=0 YAML_VERSION_MINOR=2 YAML_VERSION_PATCH=5 YAML_VERSION_STRING="0.2.5")
endfunction()

set(xxhash_archive
  https://github.com/Cyan4973/xxHash/archive/refs/tags/v0.8.1.tar.gz
  3bb6b7d6f30c591dd65aaaff1c8b7a5b94d81687998ca9400082c739a690436c)
function(bundle_xxhash)
  bundle(xxhash LICENSE . xxhash.c)
endfunction()

set(jansson_archive
  https://github.com/akheron/jansson/archive/refs/tags/v2.14.tar.gz
  c739578bf6b764aa0752db9a2fdadcfe921c78f1228c7ec0bb47fa804c55d17b)
function(bundle_jansson)
  bundle(jansson LICENSE src src/*.c)
  set(json_inline inline)
  foreach(feature long_long atomic_builtins)
    set(json_have_${feature} 1)
  endforeach()
  foreach(feature localeconv sync_builtins) # it is called only in the C locale
    set(json_have_${feature} 0)
  endforeach()
  configure_file(${folder}/src/jansson_config.h.in ${folder}/src/jansson_config.h)
  file(CONFIGURE OUTPUT ${folder}/src/jansson_private_config.h CONTENT "")
  target_compile_definitions(regraft_jansson PRIVATE HAVE_STDINT_H HAVE_ATOMIC_BUILTINS HAVE_UNISTD_H)
endfunction()

set(zlib_archive
  https://github.com/madler/zlib/releases/download/v1.2.13/zlib-1.2.13.tar.gz
  b3a24de97a8fdbc835b9833169501030b8977031bcb54b3b3ac13740f846ab30
  71feb7947e3c00ef125f83b79a4e529bde31171e5babe48b391f06758d1ab0a1) # as Debian repacks it
function(bundle_zlib)
  bundle(zlib LICENSE . adler32.c crc32.c inffast.c inflate.c inftrees.c zutil.c)
  target_compile_definitions(regraft_zlib PRIVATE fdopen=fdopen) # or it is defined away on macOS
endfunction()
