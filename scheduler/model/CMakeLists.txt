basalt_library(basalt_model DEPS
  absl::btree absl::function_ref absl::span absl::flat_hash_map absl::flat_hash_set absl::hash absl::inlined_vector absl::int128
  absl::status absl::statusor absl::str_format absl::strings absl::synchronization absl::time)
