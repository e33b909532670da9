"""What a fresh policy learns from a reward that was learned from demonstrations."""
