"""An operator's settings, from `REWARD_AUDIT_*`. Entry points read them; nothing does at import.

They say where data is kept and what a job may use. Those that decide a result are in `config`.
"""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    Json,
    PositiveFloat,
    PositiveInt,
    SecretStr,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from reward_audit_client.local import default_data_dir

GIB = 2**30
# In the data folder, unless others are given.
DATABASE_FILE, STORE_FOLDER = "reward-audit.sqlite", "objects"
EnvName = Annotated[str, Field(pattern=r"^[A-Za-z][\w/-]{0,99}$")]
Entry = Annotated[str, Field(pattern=r"^\w[\w.]*:\w[\w/-]*$")]  # module:function, or module:Env-v0


class Installed(BaseModel):
    """A listed environment. Without `python` it is made in the worker's own interpreter."""

    model_config = ConfigDict(extra="forbid")

    env: Entry
    python: Annotated[str, Field(pattern="^/")] | None = None  # A job has another working folder.


Listed = Annotated[Installed, BeforeValidator(lambda v: {"env": v} if isinstance(v, str) else v)]


class DeploymentSettings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="REWARD_AUDIT_", env_ignore_empty=True, hide_input_in_errors=True
    )

    data_dir: Path = Field(default_factory=default_data_dir)
    database_url: SecretStr | None = None
    store_url: str | None = None
    api_key: SecretStr | None = None
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    log_format: Literal["text", "json"] = "text"

    max_model_bytes: PositiveInt = GIB // 2
    max_dataset_bytes: PositiveInt = 4 * GIB
    project_storage_bytes: PositiveInt = 200 * GIB
    project_queued_jobs: PositiveInt = 1000
    project_requests_per_second: PositiveFloat = 500

    worker_device: Literal["auto", "cpu", "cuda"] = "auto"
    worker_quick_jobs: PositiveInt = 1
    worker_long_jobs: PositiveInt = 1
    worker_environments: Annotated[Json[dict[EnvName, Listed]], NoDecode] = Field(
        default={}, validate_default=False
    )
    job_memory_bytes: PositiveInt = 12 * GIB
    quick_job_seconds: PositiveFloat = 900
    long_job_seconds: PositiveFloat = 24 * 3600
    heartbeat_expiry_seconds: PositiveFloat = 15
    gpu_wait_seconds: PositiveFloat = 600
    orphan_grace_seconds: PositiveFloat = 24 * 3600

    @property
    def database(self) -> str:
        if self.database_url is None:
            return f"sqlite:///{self.data_dir.resolve() / DATABASE_FILE}"
        return self.database_url.get_secret_value()

    @property
    def scratch(self) -> Path:
        """For uploads on their way in and jobs' working folders: disk, which /tmp may not be."""
        return self.data_dir.resolve() / "scratch"
