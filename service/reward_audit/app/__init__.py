"""The library, commands, processes, logs and the demo."""
