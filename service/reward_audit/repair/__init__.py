"""Change a reward as little as will remove its exploits."""
