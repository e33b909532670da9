"""The one error that is the user's to mend."""


class InputError(Exception):
    """Bad input. The message names the rule, what was seen and what to do; `code` is stable."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
