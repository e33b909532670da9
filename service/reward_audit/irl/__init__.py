"""Learn a short reward from demonstrations."""
