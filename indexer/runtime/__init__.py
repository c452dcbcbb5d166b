"""Runs the networks: through ONNX Runtime on the CPU, or through torch on CUDA."""
