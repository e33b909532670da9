"""Trajectory files, read into episodes."""
