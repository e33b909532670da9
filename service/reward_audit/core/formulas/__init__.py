"""Features, and short weighted sums of them."""
