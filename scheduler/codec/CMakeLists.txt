basalt_library(basalt_codec DEPS basalt_kube)
