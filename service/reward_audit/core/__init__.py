"""The mathematics: arrays in, frozen dataclasses out, on numpy, scipy and torch alone."""
