"""Features and weights from demonstrations."""
