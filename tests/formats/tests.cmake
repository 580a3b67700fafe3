find_package(Snappy REQUIRED)
target_link_libraries(tst_model_files PRIVATE Snappy::snappy)
# They write their models in ONNX's own syntax, and look into the files that we write.
target_link_libraries(tst_faults PRIVATE ONNX::onnx)
target_link_libraries(tst_onnx_files PRIVATE ONNX::onnx)
target_link_libraries(tst_onnx_round_trip PRIVATE ONNX::onnx)
target_link_libraries(tst_opsets PRIVATE ONNX::onnx)
