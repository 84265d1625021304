find_library(RE2_LIBRARY re2 REQUIRED)

basalt_library(basalt_cel DEPS basalt_model)
target_link_libraries(basalt_cel PRIVATE ${RE2_LIBRARY})
