find_package(OpenSSL REQUIRED)

basalt_test(jobs_test DEPS basalt_cron OpenSSL::Crypto rapidcheck yaml-cpp)
