find_package(OpenSSL REQUIRED)

basalt_library(basalt_sandbox DEPS basalt_control_plane basalt_kube OpenSSL::SSL)
basalt_leave_unoptimised(basalt_sandbox)
