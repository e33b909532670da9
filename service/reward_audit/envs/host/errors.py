"""What the host says when it cannot go on."""


class Refusal(Exception):
    """The environment is of a kind that cannot be audited. The message says what to do."""
