basalt_library(basalt_loop DEPS basalt_kube absl::any_invocable)
basalt_let_tests_replace(loop_clock.cc)
