add_subdirectory(model)
add_subdirectory(log)
add_subdirectory(kube)
