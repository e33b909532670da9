"""Rewards in and out: ONNX, torch modules and functions."""
