# Not for CTest, because of what it has to install: `make test-frameworks` runs it.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(frameworks_test EXCLUDE_FROM_ALL ${sources})
basalt_leave_unoptimised(frameworks_test)
target_link_libraries(frameworks_test PRIVATE basalt_catch_main basalt_batch_fixture)
add_dependencies(frameworks_test basalt)
