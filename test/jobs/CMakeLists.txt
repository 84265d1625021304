find_package(OpenSSL REQUIRED)

basalt_test(jobs_test DEPS basalt_controllers OpenSSL::Crypto rapidcheck yaml-cpp)
