basalt_test(e2e_test LABEL e2e ONE_PROCESS DEPS basalt_stage)
add_dependencies(e2e_test basalt basalt-demo)
set_tests_properties(e2e_test PROPERTIES COST 180)
