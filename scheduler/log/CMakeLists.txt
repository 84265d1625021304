find_package(spdlog REQUIRED)

basalt_library(basalt_log DEPS absl::str_format absl::strings)
target_link_libraries(basalt_log PRIVATE spdlog::spdlog)
