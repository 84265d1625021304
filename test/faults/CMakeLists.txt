file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
add_executable(basalt-faults ${sources})
basalt_optimise_lightly(basalt-faults)
target_link_libraries(basalt-faults PRIVATE basalt_actions basalt_daemon basalt_plugins)

add_test(NAME faults COMMAND basalt-faults 0 200)
# A reservation that is kept under a preemptor must not displace a third job's.
add_test(NAME faults_kept_reservation COMMAND basalt-faults 4202 1)
# A gang that gets a new pod after all of its pods have ended may be admitted again.
add_test(NAME faults_late_pod COMMAND basalt-faults 6521 1)
set_tests_properties(faults faults_kept_reservation faults_late_pod PROPERTIES LABELS unit TIMEOUT ${BASALT_LONG_TIMEOUT})
