"""Dynamics: simulators, task files, tables and models fitted to data."""
