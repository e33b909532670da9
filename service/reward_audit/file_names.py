"""The files that one job leaves for later ones. Storage imports this, and none of the numerics."""

BEHAVIOURS = "behaviours.npz"
MEMO = "_memo.npz"  # Private: it is not listed among a job's files.
