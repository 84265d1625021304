find_package(CLI11 REQUIRED)
find_package(OpenSSL REQUIRED)

# `preflight` checks the rights that the install grants.
set(install_file ${PROJECT_SOURCE_DIR}/deploy/basalt.yaml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${install_file})
file(READ ${install_file} install_manifest)
file(CONFIGURE OUTPUT install_manifest.inc CONTENT "R\"yaml(@install_manifest@)yaml\"\n" @ONLY)

basalt_library(basalt_commands FOLDER commands DEPS basalt_daemon basalt_report basalt_simulator_input basalt_web)
basalt_optimise_lightly(basalt_commands)
target_include_directories(basalt_commands PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
set_property(SOURCE commands/version.cc APPEND PROPERTY COMPILE_DEFINITIONS BASALT_VERSION="${PROJECT_VERSION}")
target_link_libraries(basalt_commands PRIVATE OpenSSL::Crypto PkgConfig::GRPC ${RE2_LIBRARY})

basalt_library(basalt_main OBJECT DEPS basalt_commands basalt_sidecar CLI11::CLI11)
basalt_optimise_lightly(basalt_main)
target_compile_definitions(basalt_main PRIVATE BASALT_VERSION="${PROJECT_VERSION}")

add_executable(basalt)
target_link_libraries(basalt PRIVATE basalt_main basalt_actions basalt_plugins)
