"""Everything that the SDK raises."""


class RewardAuditError(Exception):
    """The base of all of them."""


class UsageError(RewardAuditError):
    """Something on this side is wrong, such as a file that is not there."""


class ServiceUnavailable(RewardAuditError):
    """No answer came, after retrying."""


class APIError(RewardAuditError):
    """The service refused the request. `code` is stable."""

    def __init__(self, detail: str, code: str, status: int) -> None:
        super().__init__(detail)
        self.code, self.status = code, status


class JobFailed(RewardAuditError):
    """The job was accepted, and then failed or was cancelled."""

    def __init__(self, detail: str, code: str, job_id: str) -> None:
        super().__init__(detail)
        self.code, self.job_id = code, job_id


class WaitTimeout(RewardAuditError, TimeoutError):
    """The job had not finished in time. It goes on."""


class VerdictError(RewardAuditError):
    """The audit did not pass."""

    def __init__(self, message: str, verdict: str | None) -> None:
        super().__init__(message)
        self.verdict = verdict
