basalt_test(e2e_test LABEL e2e ONE_PROCESS DEPS basalt_harness)
add_dependencies(e2e_test basalt basalt-demo)
set_tests_properties(e2e_test PROPERTIES COST 180)
# It asks Catch2 for more than the precompiled header has.
set_source_files_properties(fixture.cc PROPERTIES SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)
