# It writes its models in ONNX's own syntax.
find_package(ONNX REQUIRED)
target_link_libraries(tst_shorten PRIVATE onnx)
