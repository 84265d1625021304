find_package(nlohmann_json REQUIRED)
find_package(spdlog REQUIRED)

basalt_library(basalt_base DEPS
  absl::any_invocable absl::btree absl::flat_hash_map absl::flat_hash_set absl::function_ref absl::hash
  absl::inlined_vector absl::int128 absl::span absl::status absl::statusor absl::str_format absl::strings
  absl::synchronization absl::time nlohmann_json::nlohmann_json yaml-cpp)
target_link_libraries(basalt_base PRIVATE spdlog::spdlog)
basalt_let_tests_replace(runtime/log.cc runtime/loop_clock.cc)
