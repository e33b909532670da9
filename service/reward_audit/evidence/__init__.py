"""What a reward is judged on, and what is worked out about one reward there."""
