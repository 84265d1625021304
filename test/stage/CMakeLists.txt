basalt_library(basalt_stage DEPS basalt_sandbox)
target_compile_options(basalt_stage PRIVATE -O0)
