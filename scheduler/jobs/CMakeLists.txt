find_package(OpenSSL REQUIRED)

basalt_library(basalt_jobs DEPS basalt_codec)
target_link_libraries(basalt_jobs PRIVATE OpenSSL::Crypto)
