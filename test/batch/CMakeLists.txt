basalt_test(batch_test LABEL e2e ONE_PROCESS DEPS basalt_batch_fixture)
add_dependencies(batch_test basalt)
set_tests_properties(batch_test PROPERTIES COST 120)
