"""Outside formats to core types: ONNX models, trajectory files, Gymnasium environments."""
