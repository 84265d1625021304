basalt_test(stored_test LABEL e2e ONE_PROCESS DEPS basalt_harness)
add_dependencies(stored_test basalt)
