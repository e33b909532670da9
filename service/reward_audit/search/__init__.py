"""Look for the behaviour that a reward pays best."""
