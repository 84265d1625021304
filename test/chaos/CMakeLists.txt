# Not for CTest, because it takes 20 minutes: `make chaos` runs it.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(chaos_test EXCLUDE_FROM_ALL ${sources})
basalt_leave_unoptimised(chaos_test)
target_link_libraries(chaos_test PRIVATE basalt_catch_main basalt_harness)
add_dependencies(chaos_test basalt)
