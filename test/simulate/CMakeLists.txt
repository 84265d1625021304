basalt_test(simulate_test DEPS basalt_harness)
add_dependencies(simulate_test basalt)
target_compile_definitions(simulate_test PRIVATE BASALT_SANITIZED=$<IF:$<BOOL:${BASALT_SANITIZER}>,true,false>)
