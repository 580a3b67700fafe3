find_package(Protobuf REQUIRED)
find_package(Snappy REQUIRED)

set(schema_folder ${CMAKE_CURRENT_LIST_DIR}/tensorflow/file)
set(schemas graph_def graph_extras saved_model)
list(TRANSFORM schemas REPLACE ".+" "${schema_folder}/\\0.proto" OUTPUT_VARIABLE schema_files)
list(TRANSFORM schemas REPLACE ".+" "${CMAKE_CURRENT_BINARY_DIR}/switchyard/\\0.pb.cc" OUTPUT_VARIABLE schema_sources)
list(TRANSFORM schemas REPLACE ".+" "${CMAKE_CURRENT_BINARY_DIR}/switchyard/\\0.pb.h" OUTPUT_VARIABLE schema_headers)

# The files and the package have names of our own, so a program can link both this library and TensorFlow.
add_custom_command(OUTPUT ${schema_sources} ${schema_headers}
    COMMAND protobuf::protoc --proto_path=switchyard=${schema_folder} --cpp_out=${CMAKE_CURRENT_BINARY_DIR}
            ${schema_files}
    DEPENDS ${schema_files}
    VERBATIM)
set_source_files_properties(${schema_sources} PROPERTIES COMPILE_OPTIONS "-O1;-w")
target_sources(switchyard_core PRIVATE ${schema_sources})
target_link_libraries(switchyard_core PRIVATE absl::flat_hash_map absl::strings protobuf::libprotobuf Snappy::snappy)
