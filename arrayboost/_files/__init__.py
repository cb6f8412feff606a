"""Models in files: our own format, and ONNX."""
