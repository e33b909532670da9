"""Commands, processes, settings, logs and the demo."""
