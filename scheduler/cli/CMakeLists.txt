find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(basalt ${sources})
basalt_optimise_lightly(basalt)
target_compile_definitions(basalt PRIVATE BASALT_VERSION="${PROJECT_VERSION}")
target_link_libraries(basalt PRIVATE basalt_actions basalt_ctl basalt_daemon basalt_manifests basalt_plugins basalt_report CLI11::CLI11)
