set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page.html)
file(READ page.html page)
file(CONFIGURE OUTPUT page.inc CONTENT "R\"page(@page@)page\"\n" @ONLY)

basalt_library(basalt_report DEPS basalt_kube basalt_simulator)
target_include_directories(basalt_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
basalt_optimise_lightly(basalt_report)
