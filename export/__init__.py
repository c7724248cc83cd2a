"""Controllers as ONNX and C, and the proof that they agree."""
