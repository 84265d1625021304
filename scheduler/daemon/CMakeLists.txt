find_package(Boost REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(prometheus-cpp REQUIRED)

basalt_library(basalt_daemon DEPS basalt_cache basalt_codec basalt_controllers basalt_loop basalt_remote basalt_session)
target_link_libraries(basalt_daemon PRIVATE Boost::headers OpenSSL::SSL PkgConfig::GRPC prometheus-cpp::core)
