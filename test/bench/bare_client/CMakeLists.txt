add_executable(bench-bare-client binder.cc evictor.cc main.cc)
target_link_libraries(bench-bare-client PRIVATE basalt_codec)
