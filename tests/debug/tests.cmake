# They write some of their models in ONNX's own syntax.
target_link_libraries(tst_verify PRIVATE ONNX::onnx)
target_link_libraries(tst_layers PRIVATE ONNX::onnx)
target_link_libraries(tst_diff PRIVATE ONNX::onnx)
