find_package(Boost REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(prometheus-cpp REQUIRED)
find_library(GRPC_REFLECTION grpc++_reflection HINTS ${GRPC_LIBDIR} REQUIRED)

basalt_library(basalt_daemon DEPS basalt_api basalt_cache basalt_codec basalt_controllers basalt_loop basalt_manifests
  basalt_remote basalt_session)
target_link_libraries(basalt_daemon PRIVATE Boost::headers OpenSSL::SSL PkgConfig::GRPC prometheus-cpp::core
  ${GRPC_REFLECTION})
set_property(SOURCE api_service.cc APPEND PROPERTY COMPILE_DEFINITIONS BASALT_VERSION="${PROJECT_VERSION}")
