"""Evidence, judges, checks and the pipelines. It knows nothing of jobs, folders or retries."""
