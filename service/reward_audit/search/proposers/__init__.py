"""Ways of finding behaviours. Each finds them on start states of its own, and adds to the pool."""
