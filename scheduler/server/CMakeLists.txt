find_package(Boost REQUIRED)
find_package(CURL REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(prometheus-cpp REQUIRED)
find_library(GRPC_REFLECTION grpc++_reflection HINTS ${GRPC_LIBDIR} REQUIRED)

basalt_library(basalt_server DEPS basalt_controllers basalt_explain)
target_link_libraries(basalt_server PRIVATE Boost::headers CURL::libcurl OpenSSL::SSL PkgConfig::GRPC prometheus-cpp::core
  ${GRPC_REFLECTION})
set_property(SOURCE api/api_handler.cc APPEND PROPERTY COMPILE_DEFINITIONS BASALT_VERSION="${PROJECT_VERSION}")
