basalt_library(basalt_plugins OBJECT DEPS basalt_cel basalt_session basalt_topology)

# They loop over the columns of a `NodeTable`.
basalt_vectorise(binpack.cc nodeorder/nodeorder.cc nodeorder/table_scores.cc)
