"""Potentials: shaping a reward by one, and taking shaping out."""
