find_package(Catch2 2 REQUIRED)
find_package(rapidcheck REQUIRED)
include(Catch)

add_library(basalt_catch_main STATIC catch_main.cc)
target_compile_options(basalt_catch_main PRIVATE -O0)
target_include_directories(basalt_catch_main PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(basalt_catch_main PUBLIC Catch2::Catch2)

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite IN LISTS suites)
  get_filename_component(folder ${suite} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
