basalt_library(basalt_cron DEPS basalt_jobs)
