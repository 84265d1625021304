# Each folder is one target made of all its sources, so adding a file needs no edit here.

# basalt_library(<name> [OBJECT] [FOLDER <folders>...] DEPS <targets>...)
#
# OBJECT is for code that registers itself and would be dropped from an archive.
# FOLDER makes a target of some subfolders. The folder's own target comes after it, and takes what is left.
function(basalt_library name)
  cmake_parse_arguments(ARG "OBJECT" "" "DEPS;FOLDER" ${ARGN})
  set(patterns *.cc)
  if(ARG_FOLDER)
    list(TRANSFORM ARG_FOLDER APPEND /*.cc OUTPUT_VARIABLE patterns)
  endif()
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  get_directory_property(taken BASALT_TAKEN_SOURCES)
  list(REMOVE_ITEM sources ${taken})
  set_property(DIRECTORY APPEND PROPERTY BASALT_TAKEN_SOURCES ${sources})
  if(ARG_OBJECT)
    add_library(${name} OBJECT ${sources})
  else()
    add_library(${name} STATIC ${sources})
  endif()
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC ${ARG_DEPS})
  basalt_use_headers(${name} basalt_headers)
endfunction()

# basalt_test(<name> [LABEL <label>] [ONE_PROCESS] DEPS <targets>...)
#
# One Catch2 binary from the folder's sources; each of its cases is a CTest test.
# ONE_PROCESS makes the whole binary one CTest test, for cases that share a control plane.
function(basalt_test name)
  cmake_parse_arguments(ARG "ONE_PROCESS" "LABEL" "DEPS" ${ARGN})
  if(NOT ARG_LABEL)
    set(ARG_LABEL unit)
  endif()
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  add_executable(${name} ${sources})
  basalt_leave_unoptimised(${name})
  target_link_libraries(${name} PRIVATE basalt_catch_main ${ARG_DEPS})
  if(ARG_ONE_PROCESS)
    add_test(NAME ${name} COMMAND ${name} --durations yes)
    # A cost starts it early, so that the short tests run while it waits.
    set_tests_properties(${name} PROPERTIES LABELS ${ARG_LABEL} TIMEOUT ${BASALT_LONG_TIMEOUT} COST 60)
  else()
    catch_discover_tests(${name} PROPERTIES LABELS ${ARG_LABEL} TIMEOUT ${BASALT_SHORT_TIMEOUT})
  endif()
endfunction()

# basalt_leave_unoptimised(<target>)
#
# For tests and their helpers, which take far longer to optimise than to run.
function(basalt_leave_unoptimised target)
  target_compile_options(${target} PRIVATE -O0)
  basalt_use_headers(${target} basalt_test_headers)
endfunction()

# basalt_vectorise(<sources>...)
#
# Lets a release build turn their loops into vector instructions. No flag here changes a result.
function(basalt_vectorise)
  set_source_files_properties(${ARGN} PROPERTIES SKIP_PRECOMPILE_HEADERS ON
    COMPILE_OPTIONS "$<$<CONFIG:Release>:-O3;-fno-math-errno;-fno-trapping-math>")
endfunction()

# basalt_optimise_lightly(<program>)
#
# For a program's own sources, which take far longer to optimise than to run. Not -O0: the linker keeps the
# first copy of each template, so their slow strings and containers would serve the libraries too.
function(basalt_optimise_lightly program)
  target_compile_options(${program} PRIVATE $<$<CONFIG:Release>:-O1>)
  basalt_use_headers(${program} basalt_headers)
endfunction()

# basalt_let_tests_replace(<sources>...)
#
# The fault simulation links its own versions of these, which works only if each is an object file of its own.
function(basalt_let_tests_replace)
  set_source_files_properties(${ARGN} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

# Seconds until a test counts as hung. Sanitized, those that only compute run ten to thirty times as long.
if(BASALT_SANITIZER)
  set(BASALT_SHORT_TIMEOUT 1800)
  set(BASALT_LONG_TIMEOUT 3600)
else()
  set(BASALT_SHORT_TIMEOUT 300)
  set(BASALT_LONG_TIMEOUT 900)
endif()
