"""Each model's `predict`, apart from what runs its network: PyTorch or ONNX Runtime."""
