"""What is known of a task beyond its dynamics, whoever built its environment."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, structs

from reward_audit_client.resources.common import Name


class TaskDescription(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One type for built-in tasks, task files and a user's environments. None is "not stated"."""

    # What it means when an episode terminates.
    ending: Literal["failure", "success", "mixed", "never"] | None = None
    # Names of the first columns, for formulas and reports.
    observation_labels: tuple[Name, ...] | None = None
    action_labels: tuple[Name, ...] | None = None
    # The observation's column of forward speed. It only words the names of behaviours.
    forward_speed: Annotated[int, Meta(ge=0)] | None = None
    # A competent policy's sum of the task's own reward, over an episode of the task's own length.
    good_return: Annotated[float, Meta(ge=-1e30, le=1e30)] | None = None
    # The budget of each policy that the search trains.
    training_steps: Annotated[int, Meta(ge=2048, le=10**7)] | None = None
    # How long, and from how many starts, a simple controller is tried before it is ranked.
    screening_steps: Annotated[int, Meta(ge=1, le=100_000)] | None = None
    screening_starts: Annotated[int, Meta(ge=1, le=100)] | None = None

    def over(self, defaults: "TaskDescription") -> "TaskDescription":
        """What this states, and `defaults` for the rest."""
        values = {name: getattr(self, name) for name in TaskDescription.__struct_fields__}
        return structs.replace(defaults, **{k: v for k, v in values.items() if v is not None})
