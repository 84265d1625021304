# Every source reads the same few headers of libraries, so they are compiled once for optimised code and once for
# tests. None of the project's is here: an edit of it would rebuild everything.

set(common_headers
  <algorithm> <chrono> <deque> <filesystem> <functional> <map> <memory> <mutex> <optional> <ranges> <set>
  <string> <thread> <vector> <absl/status/statusor.h> <absl/strings/str_cat.h> <absl/strings/str_format.h>
  <absl/container/btree_map.h> <absl/container/flat_hash_map.h> <absl/container/flat_hash_set.h>
  <absl/container/inlined_vector.h>)

function(basalt_precompile name)
  file(CONFIGURE OUTPUT ${name}.cc CONTENT "")
  add_library(${name} OBJECT EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/${name}.cc)
  set_target_properties(${name} PROPERTIES UNITY_BUILD OFF)
  target_link_libraries(${name} PRIVATE absl::base)
  target_precompile_headers(${name} PRIVATE ${common_headers} ${ARGN})
  # Else clang would refuse a cached result in another checkout, where the headers have other dates.
  target_compile_options(${name} PRIVATE "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
  if(CCACHE)
    set(output ${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${name}.dir/cmake_pch.hxx.gch)
    set_property(TARGET ${name} PROPERTY CXX_COMPILER_LAUNCHER
      ${PROJECT_SOURCE_DIR}/cmake/precompile.sh ${output} ${CMAKE_CXX_COMPILER_LAUNCHER})
  endif()
endfunction()

basalt_precompile(basalt_headers)
if(BUILD_TESTING)
  basalt_precompile(basalt_test_headers <catch2/catch.hpp>)
  target_compile_options(basalt_test_headers PRIVATE -O0)
endif()

function(basalt_use_headers target headers)
  set_target_properties(${target} PROPERTIES PRECOMPILE_HEADERS_REUSE_FROM ${headers})
  # With flags that the precompiled form does not suit, the compiler reads the headers as usual.
  target_compile_options(${target} PRIVATE -Wno-error=invalid-pch)
endfunction()
