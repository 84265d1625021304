basalt_test(simulate_test DEPS basalt_stage)
add_dependencies(simulate_test basalt)
