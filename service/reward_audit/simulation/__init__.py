"""Dynamics, behaviours, the learner and the search."""
