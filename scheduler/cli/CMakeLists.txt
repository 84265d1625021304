find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(basalt ${sources})
# Parsing arguments takes far longer to optimise than to run.
target_compile_options(basalt PRIVATE -O0)
target_compile_definitions(basalt PRIVATE BASALT_VERSION="${PROJECT_VERSION}")
target_link_libraries(basalt PRIVATE basalt_actions basalt_daemon basalt_manifests basalt_plugins basalt_report CLI11::CLI11)
