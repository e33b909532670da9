"""All that touches a user's environment, in this process or in an interpreter of theirs.

That interpreter has nothing of ours, and may be Python 3.8. So these modules import only each
other, by relative names, the standard library, numpy and what the environment itself brings.
"""
