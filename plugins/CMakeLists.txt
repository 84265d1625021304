basalt_library(basalt_plugins OBJECT DEPS basalt_session)
