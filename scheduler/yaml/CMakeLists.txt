basalt_library(basalt_yaml DEPS yaml-cpp)
