find_package(Boost REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(prometheus-cpp REQUIRED)
# Debian's CMake package for gRPC needs the code generators of every language.
pkg_check_modules(GRPC REQUIRED IMPORTED_TARGET GLOBAL grpc++)

basalt_library(basalt_daemon DEPS basalt_cache basalt_codec basalt_controllers basalt_loop basalt_session)
target_link_libraries(basalt_daemon PRIVATE Boost::headers OpenSSL::SSL PkgConfig::GRPC prometheus-cpp::core)
