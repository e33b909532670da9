"""Policies, and the algorithms that train them."""
