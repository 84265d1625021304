add_library(basalt_fuzz_targets STATIC targets.cc)
target_link_libraries(basalt_fuzz_targets PUBLIC basalt_cel basalt_control_plane basalt_explain basalt_simulator_input)
basalt_leave_unoptimised(basalt_fuzz_targets)

add_executable(fuzz_test seeds_test.cc)
basalt_leave_unoptimised(fuzz_test)
target_link_libraries(fuzz_test PRIVATE basalt_actions basalt_catch_main basalt_fuzz_targets basalt_plugins)
catch_discover_tests(fuzz_test PROPERTIES LABELS unit)

# It links only in the build of `make fuzz`.
add_executable(basalt-fuzz EXCLUDE_FROM_ALL entry.cc)
basalt_leave_unoptimised(basalt-fuzz)
target_link_libraries(basalt-fuzz PRIVATE basalt_actions basalt_fuzz_targets basalt_plugins -fsanitize=fuzzer)
