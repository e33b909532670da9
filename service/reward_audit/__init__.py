"""The Reward Audit service."""
