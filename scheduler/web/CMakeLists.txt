find_file(CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED)

# The pages are part of the program, so that they load nothing from elsewhere.
file(GLOB files CONFIGURE_DEPENDS *.css *.html *.js)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
set(entries)
foreach(file IN LISTS files CHART_JS)
  cmake_path(GET file FILENAME name)
  file(READ ${file} text)
  string(APPEND entries "{\"${name}\", R\"file(${text})file\"},\n")
endforeach()
file(CONFIGURE OUTPUT files.inc CONTENT "@entries@" @ONLY)

basalt_library(basalt_web DEPS basalt_base)
target_include_directories(basalt_web PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
