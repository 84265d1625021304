basalt_test(kube_test LABEL e2e ONE_PROCESS DEPS basalt_control_plane basalt_kube)
