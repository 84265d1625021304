# `preflight` checks the rights that the install grants.
set(install_file ${PROJECT_SOURCE_DIR}/deploy/basalt.yaml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${install_file})
file(READ ${install_file} install_manifest)
file(CONFIGURE OUTPUT install_manifest.inc CONTENT "R\"yaml(@install_manifest@)yaml\"\n" @ONLY)

basalt_library(basalt_ctl DEPS basalt_daemon basalt_report)
basalt_optimise_lightly(basalt_ctl)
target_include_directories(basalt_ctl PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
set_property(SOURCE version.cc APPEND PROPERTY COMPILE_DEFINITIONS BASALT_VERSION="${PROJECT_VERSION}")
target_link_libraries(basalt_ctl PRIVATE PkgConfig::GRPC)
