basalt_test(plugins_test DEPS basalt_plugins)
