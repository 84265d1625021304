basalt_test(codec_test DEPS basalt_codec)
