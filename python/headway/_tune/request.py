"""What the command asks for. It has checked all of it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Request:
    headway: str
    folder: str
    flags: list[str]  # For each trial's `train`, or its `watch`.
    program: list[str]  # The user's own, if there is one.
    space: dict[str, dict[str, list[Any]]]  # By key, and then by its one kind.
    metric: str
    maximizes: bool
    sampler: str
    seed: int
    prunes: bool
    trials: int  # 0 for any number.
    hours: float | None
    price_per_hour: float | None
    parallel: int
    cores: int
    gpus: int

    def folder_of(self, number: int) -> Path:
        return Path(self.folder) / f"trial-{number}"
