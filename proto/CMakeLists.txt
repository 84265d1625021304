find_package(Protobuf REQUIRED)
find_program(GRPC_CPP_PLUGIN grpc_cpp_plugin REQUIRED)

file(GLOB_RECURSE protos CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} *.proto)
set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})

# Basalt's own API is a target apart, so that only what serves or calls it links gRPC.
set(api proto/basalt/api.proto)
set(sources)
set(api_sources)
foreach(proto IN LISTS protos)
  string(REGEX REPLACE "\\.proto$" "" stem ${generated}/${proto})
  set(outputs ${stem}.pb.cc ${stem}.pb.h)
  set(flags --cpp_out=${generated})
  if(proto STREQUAL api)
    list(APPEND outputs ${stem}.grpc.pb.cc ${stem}.grpc.pb.h)
    list(APPEND flags --grpc_out=${generated} --plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN})
  endif()
  add_custom_command(
    OUTPUT ${outputs}
    COMMAND protobuf::protoc --proto_path=${PROJECT_SOURCE_DIR} ${flags} ${proto}
    DEPENDS ${PROJECT_SOURCE_DIR}/${proto}
    COMMENT "Generating C++ from ${proto}")
  if(proto STREQUAL api OR proto MATCHES "^proto/grpc/")
    list(APPEND api_sources ${outputs})
  else()
    list(APPEND sources ${outputs})
  endif()
endforeach()

add_library(basalt_proto STATIC ${sources})
target_include_directories(basalt_proto SYSTEM PUBLIC ${generated})
# The full runtime, although the messages are lite: gRPC loads it, and a process must not hold both.
target_link_libraries(basalt_proto PUBLIC protobuf::libprotobuf)

find_package(PkgConfig REQUIRED)
# Debian's CMake package for gRPC needs the code generators of every language.
pkg_check_modules(GRPC REQUIRED IMPORTED_TARGET GLOBAL grpc++)

add_library(basalt_api_proto STATIC ${api_sources})
target_link_libraries(basalt_api_proto PUBLIC basalt_proto PRIVATE PkgConfig::GRPC)

# protoc gives private names of different files the same spelling.
set_target_properties(basalt_proto basalt_api_proto PROPERTIES UNITY_BUILD OFF)
# No pod or node passes through these messages.
target_compile_options(basalt_api_proto PRIVATE $<$<CONFIG:Release>:-O1>)
