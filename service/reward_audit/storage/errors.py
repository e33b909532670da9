"""Why a request is refused, or a process cannot start."""


class Refusal(Exception):
    """`status` is the HTTP status, and `retry_after` the seconds after which it may succeed."""

    def __init__(self, status: int, code: str, detail: str, retry_after: int | None = None) -> None:
        super().__init__(detail)
        self.status, self.code, self.retry_after = status, code, retry_after


class SetupError(Exception):
    """The operator must act; the message says how."""


def not_found(noun: str, name: str) -> Refusal:
    return Refusal(404, "not_found", f"There is no {noun} {name!r} in this project.")


def invalid(detail: str) -> Refusal:
    return Refusal(422, "invalid_request", detail)
