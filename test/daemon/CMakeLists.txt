basalt_test(daemon_test LABEL e2e ONE_PROCESS DEPS basalt_daemon basalt_harness PkgConfig::GRPC)
add_dependencies(daemon_test basalt)
