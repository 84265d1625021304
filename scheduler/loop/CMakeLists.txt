basalt_library(basalt_loop DEPS basalt_kube absl::any_invocable)
