basalt_test(cache_test DEPS basalt_cache)
