"""Sentences, names of behaviours, charts and replays. Nothing here decides anything."""
