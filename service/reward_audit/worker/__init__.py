"""The durable workflow, heartbeats and the limited child process."""
