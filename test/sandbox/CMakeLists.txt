find_package(CLI11 REQUIRED)

add_subdirectory(control_plane)
add_subdirectory(cluster)
add_subdirectory(tests)

add_executable(basalt-sandbox main.cc)
basalt_leave_unoptimised(basalt-sandbox)
target_link_libraries(basalt-sandbox PRIVATE basalt_nvidia basalt_sandbox CLI11::CLI11)
