set(built_in_conf_file ${PROJECT_SOURCE_DIR}/conf/default.conf)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${built_in_conf_file})
file(READ ${built_in_conf_file} built_in_conf)
file(CONFIGURE OUTPUT built_in_conf.inc CONTENT "R\"conf(@built_in_conf@)conf\"\n" @ONLY)

basalt_library(basalt_session DEPS basalt_model )
target_include_directories(basalt_session PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
basalt_vectorise(nodes/filter_results.cc nodes/ranking.cc)
