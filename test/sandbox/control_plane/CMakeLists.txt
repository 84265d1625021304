find_package(OpenSSL REQUIRED)

basalt_library(basalt_control_plane DEPS basalt_model OpenSSL::Crypto)
basalt_leave_unoptimised(basalt_control_plane)
# Only one file names the checkout, so the others compile the same in every folder.
set_source_files_properties(source_tree.cc PROPERTIES
  COMPILE_DEFINITIONS BASALT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
