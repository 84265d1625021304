file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_executable(basalt-faults ${sources})
basalt_optimise_lightly(basalt-faults)
target_link_libraries(basalt-faults PRIVATE basalt_actions basalt_daemon basalt_nvidia basalt_plugins)

add_test(NAME faults COMMAND basalt-faults 0 200)
set_tests_properties(faults PROPERTIES LABELS unit TIMEOUT ${BASALT_LONG_TIMEOUT})
