"""The input of every row generator."""

from dataclasses import dataclass
from pathlib import Path

from benchmarks.workspace import Workspace


@dataclass(frozen=True, kw_only=True)
class SuiteContext(Workspace):
    """A workspace with the options of ``suite``. Each row is measured once per seed."""

    core_count: int
    seeds: tuple[int, ...]
    splatt_executable: Path | None
    duckdb_fraction: float

    @property
    def model_directory(self) -> Path:
        """The model whose cached stages the counting, factorisation and kernel rows share."""
        return self.scratch_directory / "model"
