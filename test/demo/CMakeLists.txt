find_package(CLI11 REQUIRED)

add_executable(basalt-demo main.cc story.cc)
basalt_leave_unoptimised(basalt-demo)
target_link_libraries(basalt-demo PRIVATE basalt_harness CLI11::CLI11)
add_dependencies(basalt-demo basalt)
