basalt_test(install_test LABEL e2e ONE_PROCESS DEPS basalt_harness)
target_compile_definitions(install_test PRIVATE BASALT_VERSION="${PROJECT_VERSION}")
add_dependencies(install_test basalt)
