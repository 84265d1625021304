find_package(Protobuf REQUIRED)

file(GLOB_RECURSE protos CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} *.proto)
set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})

set(sources)
foreach(proto IN LISTS protos)
  string(REGEX REPLACE "\\.proto$" ".pb" stem ${generated}/${proto})
  add_custom_command(
    OUTPUT ${stem}.cc ${stem}.h
    COMMAND protobuf::protoc --proto_path=${PROJECT_SOURCE_DIR} --cpp_out=${generated} ${proto}
    DEPENDS ${PROJECT_SOURCE_DIR}/${proto}
    COMMENT "Generating C++ from ${proto}")
  list(APPEND sources ${stem}.cc)
endforeach()

add_library(basalt_proto STATIC ${sources})
target_include_directories(basalt_proto SYSTEM PUBLIC ${generated})
# The full runtime, although the messages are lite: gRPC loads it, and a process must not hold both.
target_link_libraries(basalt_proto PUBLIC protobuf::libprotobuf)
