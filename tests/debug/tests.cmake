# They write some of their models in ONNX's own syntax.
find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED)
target_link_libraries(tst_verify PRIVATE onnx)
target_link_libraries(tst_layers PRIVATE onnx)
target_link_libraries(tst_diff PRIVATE onnx)
