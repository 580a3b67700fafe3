# They write their models in ONNX's own syntax.
target_link_libraries(tst_flatten PRIVATE ONNX::onnx)
target_link_libraries(tst_shorten PRIVATE ONNX::onnx)
target_link_libraries(tst_sizes PRIVATE ONNX::onnx)
