"""The audit: its pipeline, its checks and the rule for its verdict."""
