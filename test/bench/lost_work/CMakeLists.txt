find_package(CLI11 REQUIRED)

file(READ ${PROJECT_SOURCE_DIR}/conf/checkpoint.conf recommended_conf)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/conf/checkpoint.conf)
file(CONFIGURE OUTPUT recommended_conf.inc CONTENT "R\"conf(@recommended_conf@)conf\"\n" @ONLY)

add_library(basalt_lost_work OBJECT newest_first.cc recipe.cc study.cc)
target_include_directories(basalt_lost_work PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(basalt_lost_work PUBLIC basalt_simulator)
basalt_use_headers(basalt_lost_work basalt_headers)

add_executable(bench-lost-work main.cc)
basalt_leave_unoptimised(bench-lost-work)
target_link_libraries(bench-lost-work PRIVATE basalt_lost_work basalt_actions basalt_plugins CLI11::CLI11)
