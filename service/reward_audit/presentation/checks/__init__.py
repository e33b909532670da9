"""What the checks say: small functions from measured figures to text."""
