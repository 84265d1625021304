# The messages are compiled without reflection, which parses faster. The converter of manifests gets their
# descriptors from this file instead.
file(GLOB protos CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/proto/k8s/*.proto)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${protos})
set(descriptors ${CMAKE_CURRENT_BINARY_DIR}/k8s_descriptors.bin)
execute_process(
  COMMAND ${Protobuf_PROTOC_EXECUTABLE} --proto_path=${PROJECT_SOURCE_DIR} --include_imports
          --descriptor_set_out=${descriptors} ${protos}
  COMMAND_ERROR_IS_FATAL ANY)
file(READ ${descriptors} bytes HEX)
string(REGEX REPLACE ".." "0x\\0," bytes ${bytes})
file(CONFIGURE OUTPUT k8s_descriptors.inc CONTENT "@bytes@\n" @ONLY)

basalt_library(basalt_codec DEPS basalt_kube)
target_include_directories(basalt_codec PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
