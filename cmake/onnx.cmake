# The library onnx_messages: the messages of ONNX's schema, with a static protobuf.
#
# Debian's SentencePiece exports the symbols of an older protobuf, and a program that loads both
# crashes. So this copy is linked in whole, which leaves no symbol to be taken from the other,
# and is kept out of the program's dynamic symbols.
find_library(PROTOBUF_ARCHIVE libprotobuf-lite.a REQUIRED)
find_path(PROTOBUF_INCLUDE_DIR google/protobuf/message_lite.h REQUIRED)
find_program(PROTOC protoc REQUIRED)
find_path(ONNX_SCHEMA_DIR onnx.proto PATH_SUFFIXES onnx REQUIRED)

# Made while configuring, so that the linter finds the header.
set(onnx_dir ${PROJECT_BINARY_DIR}/onnx)
file(MAKE_DIRECTORY ${onnx_dir}/new)
execute_process(
  COMMAND ${PROTOC} -I${ONNX_SCHEMA_DIR} --cpp_out=${onnx_dir}/new onnx.proto
  COMMAND_ERROR_IS_FATAL ANY)
foreach(name onnx.pb.h onnx.pb.cc)
  file(COPY_FILE ${onnx_dir}/new/${name} ${onnx_dir}/${name} ONLY_IF_DIFFERENT)
endforeach()

add_library(onnx_messages STATIC ${onnx_dir}/onnx.pb.cc)
target_include_directories(onnx_messages SYSTEM PUBLIC ${onnx_dir} ${PROTOBUF_INCLUDE_DIR})
target_compile_options(onnx_messages PRIVATE -w -O0)  # it only copies large strings
set_target_properties(onnx_messages PROPERTIES EXPORT_COMPILE_COMMANDS OFF)  # not ours to lint
target_link_options(onnx_messages INTERFACE
  LINKER:--exclude-libs,libprotobuf-lite.a:libonnx_messages.a:libbuna_onnx.a
  LINKER:--whole-archive,${PROTOBUF_ARCHIVE},--no-whole-archive)
