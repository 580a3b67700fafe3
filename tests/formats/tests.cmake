find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED)
find_package(Snappy REQUIRED)
target_link_libraries(tst_model_files PRIVATE Snappy::snappy)
# They write their models in ONNX's own syntax, and look into the files that we write.
target_link_libraries(tst_faults PRIVATE onnx)
target_link_libraries(tst_onnx_files PRIVATE onnx)
target_link_libraries(tst_onnx_round_trip PRIVATE onnx)
target_link_libraries(tst_opsets PRIVATE onnx)
