# The file and the package have names of our own, so a program can link both this library and ONNX's.
set(onnx_schema_folder ${CMAKE_CURRENT_LIST_DIR}/file)
set(onnx_schema ${CMAKE_CURRENT_BINARY_DIR}/switchyard/onnx.pb)
add_custom_command(OUTPUT ${onnx_schema}.cc ${onnx_schema}.h
    COMMAND protobuf::protoc --proto_path=switchyard=${onnx_schema_folder} --cpp_out=${CMAKE_CURRENT_BINARY_DIR}
            ${onnx_schema_folder}/onnx.proto
    DEPENDS ${onnx_schema_folder}/onnx.proto
    VERBATIM)
set_source_files_properties(${onnx_schema}.cc PROPERTIES COMPILE_OPTIONS -w)
target_sources(switchyard_core PRIVATE ${onnx_schema}.cc)

# The signatures are compiled in, so the programs need no data folder.
set(signatures_file ${PROJECT_SOURCE_DIR}/resources/onnx_ops.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${signatures_file})
file(READ ${signatures_file} signatures)
file(CONFIGURE OUTPUT onnx_ops.inc CONTENT "R\"json(@signatures@)json\"\n" @ONLY)
