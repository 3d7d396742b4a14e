"""What runs the stages: ONNX Runtime on a CPU, torch on a GPU."""
