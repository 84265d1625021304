basalt_library(basalt_test_support DEPS basalt_cache basalt_session basalt_status)
basalt_leave_unoptimised(basalt_test_support)
set_source_files_properties(confs.cc PROPERTIES
  COMPILE_DEFINITIONS BASALT_CONF_DIR="${PROJECT_SOURCE_DIR}/conf")
