"""A job's files that the service knows by name. Storage imports this, and none of the numerics."""

from dataclasses import dataclass

BEHAVIOURS = "behaviours.npz"
# A name that starts with an underscore is private. It is the same in the store and in the folder.
UPLOAD = "_upload"
CHECKPOINT = "_checkpoint.npz"
MEMO = "_memo.npz"  # Fits to the data alone, for the project's next job on that dataset.
KEPT_PREFIX = "_kept_"  # Before the id of an earlier audit, for the behaviours that it found.


@dataclass(frozen=True, kw_only=True)
class Handling:
    """What the service does with a file. The defaults are those of a job's working state."""

    private: bool = True
    """Users never see it, and each try at the job finds it in its folder."""
    outlives_job: bool = False
    """It stays once the job has succeeded."""
    optional: bool = False
    """The job runs without it, if the store has lost it."""
    any_release: bool = False
    """It still counts when another release takes the job over."""


RESULT = Handling(private=False, outlives_job=True)
BY_PREFIX = {
    UPLOAD: Handling(any_release=True),
    KEPT_PREFIX: Handling(optional=True, any_release=True),
    MEMO: Handling(optional=True, outlives_job=True),
    "_": Handling(),
}


def handling(name: str) -> Handling:
    """Look up how the job's file of this name is handled."""
    return next((each for prefix, each in BY_PREFIX.items() if name.startswith(prefix)), RESULT)
