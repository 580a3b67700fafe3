find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED)
find_package(Snappy REQUIRED)
target_link_libraries(tst_model_files PRIVATE Snappy::snappy)
# It writes its models in ONNX's own syntax, and looks into the files that we write.
target_link_libraries(tst_onnx_files PRIVATE onnx)
