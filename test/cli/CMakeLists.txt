basalt_test(cli_test LABEL e2e ONE_PROCESS DEPS basalt_actions basalt_commands basalt_plugins basalt_harness PkgConfig::GRPC)
add_dependencies(cli_test basalt)
