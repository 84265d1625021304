find_package(CLI11 REQUIRED)

add_executable(bench-jobs main.cc)
target_compile_options(bench-jobs PRIVATE -O0)
target_link_libraries(bench-jobs PRIVATE basalt_stage CLI11::CLI11)
add_dependencies(bench-jobs basalt)
