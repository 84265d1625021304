basalt_test(model_test DEPS basalt_model rapidcheck)
