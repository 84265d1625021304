basalt_library(basalt_actions OBJECT DEPS basalt_session)
