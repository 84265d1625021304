basalt_library(basalt_model DEPS basalt_base)
