# The program as it is with the tutorial's plugin in `plugins/`.
add_executable(basalt-with-licences ${PROJECT_SOURCE_DIR}/deploy/examples/licences/licences.cc)
basalt_optimise_lightly(basalt-with-licences)
target_link_libraries(basalt-with-licences PRIVATE basalt_main basalt_actions basalt_plugins)

basalt_test(example_plugin_test LABEL e2e ONE_PROCESS DEPS basalt_harness)
add_dependencies(example_plugin_test basalt-with-licences)
