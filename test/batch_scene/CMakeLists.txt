basalt_library(basalt_batch_scene DEPS basalt_stage Catch2::Catch2)
target_compile_options(basalt_batch_scene PRIVATE -O0)
