basalt_test(controllers_test DEPS basalt_control_plane basalt_controllers)
target_sources(controllers_test PRIVATE ../kube/scripted_server.cc)
