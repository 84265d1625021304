basalt_test(remote_test DEPS basalt_daemon basalt_stage)
