find_program(SWITCHYARD_FLATC flatc REQUIRED)
set(tflite_schema ${CMAKE_CURRENT_LIST_DIR}/file/tflite.fbs)
set(tflite_folder ${CMAKE_CURRENT_BINARY_DIR}/switchyard)
set(tflite_headers ${tflite_folder}/tflite_generated.h ${tflite_folder}/tflite_bfbs_generated.h)
add_custom_command(OUTPUT ${tflite_headers}
    COMMAND ${SWITCHYARD_FLATC} --cpp --scoped-enums --bfbs-gen-embed --no-warnings -o ${tflite_folder} ${tflite_schema}
    DEPENDS ${tflite_schema}
    VERBATIM)
target_sources(switchyard_core PRIVATE ${tflite_headers})
target_link_libraries(switchyard_core PRIVATE flatbuffers)
