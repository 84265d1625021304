basalt_library(basalt_cache DEPS basalt_model)
