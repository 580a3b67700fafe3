<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-switchyard-workspace">
    <comment>Switchyard workspace</comment>
    <sub-class-of type="application/json"/>
    <icon name="switchyard"/>
    <glob pattern="*.switchyard.json"/>
  </mime-type>
  <mime-type type="application/x-onnx">
    <comment>ONNX model</comment>
    <glob pattern="*.onnx"/>
  </mime-type>
  <mime-type type="application/x-pytorch-export">
    <comment>PyTorch exported program</comment>
    <sub-class-of type="application/zip"/>
    <glob pattern="*.pt2"/>
  </mime-type>
  <mime-type type="application/x-tflite">
    <comment>TFLite model</comment>
    <glob pattern="*.tflite"/>
  </mime-type>
  <!-- Other protocol buffers use these two endings too, so any other claim on them wins. -->
  <mime-type type="application/x-tensorflow-graph">
    <comment>TensorFlow graph</comment>
    <glob pattern="*.pb" weight="40"/>
  </mime-type>
  <mime-type type="text/x-tensorflow-graph">
    <comment>TensorFlow graph as text</comment>
    <sub-class-of type="text/plain"/>
    <glob pattern="*.pbtxt" weight="40"/>
  </mime-type>
</mime-info>
