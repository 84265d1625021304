find_package(OpenSSL REQUIRED)

basalt_test(jobs_test DEPS basalt_cron basalt_flow OpenSSL::Crypto rapidcheck yaml-cpp)
