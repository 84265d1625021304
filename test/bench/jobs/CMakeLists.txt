find_package(CLI11 REQUIRED)

add_executable(bench-jobs main.cc)
basalt_leave_unoptimised(bench-jobs)
target_link_libraries(bench-jobs PRIVATE basalt_harness CLI11::CLI11)
add_dependencies(bench-jobs basalt)
