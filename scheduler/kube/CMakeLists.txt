find_package(CURL REQUIRED)
find_package(OpenSSL REQUIRED)

basalt_library(basalt_kube DEPS basalt_model basalt_proto absl::cord)
target_link_libraries(basalt_kube PRIVATE CURL::libcurl OpenSSL::SSL)
basalt_let_tests_replace(backoff.cc transport/curl_transport.cc watch/watcher.cc)
