"""Distances, orders, values and their intervals."""
