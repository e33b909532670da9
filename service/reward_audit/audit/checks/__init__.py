"""The checks. Each measures one thing, and `audit.verdict` decides what that counts for."""
