# With REGRAFT_FUZZ each target is a libFuzzer program. Otherwise it gets a main function that
# replays the inputs in inputs/TARGET/, and is a test.

foreach(target model tensor rules optimize)
  add_executable(fuzz_${target} fuzz_${target}.c fuzz.c ${library_objects})
  target_link_libraries(fuzz_${target} PRIVATE regraft_core)
  if(REGRAFT_FUZZ)
    target_link_options(fuzz_${target} PRIVATE -fsanitize=fuzzer)
  else()
    target_sources(fuzz_${target} PRIVATE replay.c)
    file(GLOB inputs CONFIGURE_DEPENDS inputs/${target}/*)
    add_test(NAME fuzz_${target} COMMAND fuzz_${target} ${inputs})
    set_tests_properties(fuzz_${target} PROPERTIES TIMEOUT 120)
  endif()
endforeach()

if(REGRAFT_FUZZ)
  target_sources(fuzz_model PRIVATE mutate.c)
  target_sources(fuzz_optimize PRIVATE mutate.c)
  add_custom_target(fuzzers DEPENDS fuzz_model fuzz_tensor fuzz_rules fuzz_optimize)
endif()
