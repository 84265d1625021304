basalt_library(basalt_flow DEPS basalt_jobs)
