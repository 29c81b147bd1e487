"""ONNX files: writing them, quantising them, checking them and running them."""
