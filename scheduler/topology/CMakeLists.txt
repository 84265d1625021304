find_library(RE2_LIBRARY re2 REQUIRED)

basalt_library(basalt_topology DEPS basalt_session)
target_link_libraries(basalt_topology PRIVATE ${RE2_LIBRARY})
