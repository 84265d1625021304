find_package(OpenSSL REQUIRED)

# The folders below job/ decide, and make no request themselves.
basalt_library(basalt_jobs FOLDER job/api job/decide job/plugins job/redeploy job/render DEPS basalt_codec)
target_link_libraries(basalt_jobs PRIVATE OpenSSL::Crypto)

basalt_library(basalt_controllers DEPS basalt_cache basalt_jobs basalt_topology)
