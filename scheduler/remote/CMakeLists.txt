find_package(PkgConfig REQUIRED)
# Debian's CMake package for gRPC needs the code generators of every language.
pkg_check_modules(GRPC REQUIRED IMPORTED_TARGET GLOBAL grpc++)

basalt_library(basalt_remote DEPS basalt_kube basalt_session)
target_link_libraries(basalt_remote PRIVATE basalt_log basalt_proto PkgConfig::GRPC)
