basalt_test(sandbox_test LABEL e2e ONE_PROCESS DEPS basalt_sandbox)
add_dependencies(sandbox_test basalt-sandbox)

add_test(NAME find_control_plane COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/find_control_plane_test.sh)
set_tests_properties(find_control_plane PROPERTIES LABELS unit)
