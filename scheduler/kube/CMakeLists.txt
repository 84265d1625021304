find_package(CURL REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED)

basalt_library(basalt_kube DEPS basalt_log basalt_model basalt_proto absl::cord nlohmann_json::nlohmann_json)
target_link_libraries(basalt_kube PRIVATE CURL::libcurl OpenSSL::SSL basalt_yaml)
basalt_let_tests_replace(backoff.cc curl_transport.cc watcher.cc)
