"""Which of two episodes, or of two clips, is the better."""

from typing import Annotated, TypeAlias

from msgspec import Meta, Struct

MOST = 100_000
Index = Annotated[int, Meta(ge=0, le=10**9)]
# Lengths are given as limits, since msgspec 0.23 crashes on a fixed tuple in a union with a Struct.
Clip = Annotated[tuple[Index, ...], Meta(min_length=3, max_length=3)]
Shown: TypeAlias = Index | Clip


class Preference(Struct, forbid_unknown_fields=True):
    """Each side is an episode, or a clip as [episode, start, stop], which leaves `stop` out."""

    better: Shown
    worse: Shown


Pair: TypeAlias = Annotated[tuple[Shown, ...], Meta(min_length=2, max_length=2)] | Preference
