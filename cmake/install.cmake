# What `cmake --install` and the Debian package hold. The program needs none of the other files to run.

include(GNUInstallDirs)

install(TARGETS basalt)
# kubectl finds a plugin, and its completion, by these names.
foreach(name kubectl-basalt kubectl_complete-basalt)
  file(CREATE_LINK basalt ${PROJECT_BINARY_DIR}/${name} SYMBOLIC)
  install(FILES ${PROJECT_BINARY_DIR}/${name} TYPE BIN)
endforeach()

# The program prints its own completions.
function(basalt_install_completion shell folder name)
  set(script ${PROJECT_BINARY_DIR}/completion.${shell})
  install(CODE "execute_process(COMMAND [[$<TARGET_FILE:basalt>]] completion ${shell}
                                OUTPUT_FILE [[${script}]] COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${script} DESTINATION ${CMAKE_INSTALL_DATADIR}/${folder} RENAME ${name})
endfunction()
basalt_install_completion(bash bash-completion/completions basalt)
basalt_install_completion(zsh zsh/vendor-completions _basalt)
basalt_install_completion(fish fish/vendor_completions.d basalt.fish)

install(DIRECTORY clients conf deploy DESTINATION ${CMAKE_INSTALL_DATADIR}/basalt USE_SOURCE_PERMISSIONS
        PATTERN Dockerfile EXCLUDE PATTERN __pycache__ EXCLUDE)
install(DIRECTORY docs TYPE DOC)
# Chart.js is built into the program.
install(FILES /usr/share/doc/libjs-chart.js/copyright TYPE DOC RENAME copyright-chart.js OPTIONAL)
install(FILES README.md TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Basalt project" CACHE STRING "The package's maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "batch scheduler for Kubernetes")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "Basalt takes Volcano's configuration and objects. This is the scheduler, its
command line and kubectl plugin, and the manifests that install it.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# For servers with public certificates, and for the time zones of CronJobs.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "ca-certificates, tzdata")
set(CPACK_STRIP_FILES ON)
include(CPack)
