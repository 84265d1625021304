find_package(CLI11 REQUIRED)

add_executable(bench-racks main.cc)
basalt_leave_unoptimised(bench-racks)
target_link_libraries(bench-racks PRIVATE basalt_lost_work basalt_actions basalt_plugins CLI11::CLI11)
