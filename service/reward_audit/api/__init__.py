"""The REST API. It meets the worker only in the database."""
