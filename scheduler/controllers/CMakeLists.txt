basalt_library(basalt_controllers DEPS basalt_cache basalt_codec basalt_cron basalt_flow basalt_jobs basalt_loop)
# In a unity build GCC takes a source for a header, in which a coroutine may not use a private type.
target_compile_options(basalt_controllers PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
