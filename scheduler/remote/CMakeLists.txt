basalt_library(basalt_remote DEPS basalt_codec basalt_session)
target_link_libraries(basalt_remote PRIVATE basalt_proto PkgConfig::GRPC)
