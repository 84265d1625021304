add_executable(bench-bare-client main.cc)
target_link_libraries(bench-bare-client PRIVATE basalt_codec)
