cmake_minimum_required(VERSION 3.25)
# C is enabled because some dependencies' package files probe with it.
project(basalt VERSION 0.1.0 LANGUAGES C CXX)

include(CTest)
include(cmake/toolchain.cmake)
include(cmake/targets.cmake)

find_package(absl REQUIRED)
find_package(yaml-cpp REQUIRED)
include(cmake/precompiled.cmake)

add_subdirectory(proto)
add_subdirectory(scheduler)
add_subdirectory(actions)
add_subdirectory(plugins)

include(cmake/install.cmake)

if(BUILD_TESTING)
  add_subdirectory(test)
endif()
