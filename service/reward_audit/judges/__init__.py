"""What says which behaviour is good."""
