"""How often the default gate is wrong on continuous control, on rewards labelled by their pay."""
