# They write their models in ONNX's own syntax.
find_package(ONNX REQUIRED)
target_link_libraries(tst_flatten PRIVATE onnx)
target_link_libraries(tst_shorten PRIVATE onnx)
target_link_libraries(tst_sizes PRIVATE onnx)
