find_package(nlohmann_json REQUIRED)
find_package(spdlog REQUIRED)

basalt_library(basalt_log DEPS absl::str_format absl::strings)
target_link_libraries(basalt_log PRIVATE nlohmann_json::nlohmann_json spdlog::spdlog)
