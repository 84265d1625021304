# Language level, warnings, and the tools that keep builds fast on small machines.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

# Most of a small source's time goes into headers, so a target's sources are compiled several at a time.
# Two sources of one target therefore cannot both have a private name.
option(CMAKE_UNITY_BUILD "Compile several sources as one" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 16)
# In a unity build GCC takes a source for a header, in which a coroutine may not use a private type.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)

option(BASALT_WERROR "Treat compiler warnings as errors" ON)
add_compile_options(-Wall -Wextra $<$<BOOL:${BASALT_WERROR}>:-Werror>)
# Designated initializers leave out fields on purpose.
add_compile_options(-Wno-missing-field-initializers)
# A score must round the same way wherever it is computed, so multiplying and adding are never fused.
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  add_compile_options(-ffp-contract=off)
endif()

# With clang. `address` also serves libFuzzer, so it is optimised and has the counters that it steers by.
set(BASALT_SANITIZER "" CACHE STRING "address (with UBSan) or thread")
if(BASALT_SANITIZER STREQUAL "address")
  add_compile_options(-O1 -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
elseif(BASALT_SANITIZER STREQUAL "thread")
  add_compile_options(-fsanitize=thread)
  add_link_options(-fsanitize=thread)
elseif(BASALT_SANITIZER)
  message(FATAL_ERROR "BASALT_SANITIZER is ${BASALT_SANITIZER}, but must be address or thread")
endif()
if(BASALT_SANITIZER)
  # The last flag gives templates the names that they have in Debian's libraries.
  add_compile_options(-gline-tables-only -fno-omit-frame-pointer -fclang-abi-compat=17)
endif()

find_program(CCACHE ccache)
if(CCACHE)
  # Relative paths let checkouts in different folders share results. The rest admits precompiled headers,
  # and spares hashing them again for every source.
  set(CMAKE_CXX_COMPILER_LAUNCHER
      ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1 CCACHE_INODECACHE=1
      CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_ctime,include_file_mtime ${CCACHE})
endif()

find_program(MOLD mold)
if(MOLD)
  add_link_options(-fuse-ld=mold)
endif()
