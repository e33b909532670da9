"""The durable workflow, heartbeats and the job's process, around the pipelines."""
