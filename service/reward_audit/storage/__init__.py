"""The database, the object store and the job queue."""
