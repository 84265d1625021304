set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS report/page.html)
file(READ report/page.html page)
file(CONFIGURE OUTPUT page.inc CONTENT "R\"page(@page@)page\"\n" @ONLY)

basalt_library(basalt_report FOLDER report DEPS basalt_simulator)
target_include_directories(basalt_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
basalt_optimise_lightly(basalt_report)

basalt_library(basalt_simulator_input FOLDER input DEPS basalt_controllers basalt_simulator)
basalt_optimise_lightly(basalt_simulator_input)

basalt_library(basalt_simulator DEPS basalt_cache basalt_session basalt_status basalt_topology)
