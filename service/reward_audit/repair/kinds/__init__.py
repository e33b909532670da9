"""The kinds of change, one to a file. `solver.KINDS` lists them in order of preference."""
