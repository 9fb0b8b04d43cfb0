"""The Markdown table of results, and the checks that must pass before a row is printed."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import median

from benchmarks.timing import Timing

TABLE_HEADER = "| Job | Ours | Peer | Theirs | Ratio |\n|---|---|---|---|---|"
ONE_CORE_PEER = "ours on one core"


@dataclass(kw_only=True)
class Row:
    """The timings of one job, one per seed. ``peer_timings`` is empty if no peer was run."""

    job: str = ""
    peer: str = ""
    timings: list[Timing] = field(default_factory=list)
    peer_timings: list[Timing] = field(default_factory=list)

    def add_timing(self, timing: Timing, peer_timing: Timing | None = None) -> None:
        self.timings.append(timing)
        if peer_timing is not None:
            self.peer_timings.append(peer_timing)

    def to_markdown(self) -> str:
        cells = (
            self.job,
            _format_medians(self.timings),
            self.peer,
            _format_medians(self.peer_timings),
            self._format_ratio(),
        )
        return f"| {' | '.join(cells)} |"

    def _format_ratio(self) -> str:
        """Format the median and the range of the peer's seconds divided by dtsm-dask's."""
        if not self.peer_timings:
            return ""
        ratios = [
            peer_timing.seconds / timing.seconds
            for timing, peer_timing in zip(self.timings, self.peer_timings, strict=True)
        ]
        return f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"


def require_agreement(is_consistent: bool, expectation: str) -> None:
    """Exit with an error that names ``expectation`` unless ``is_consistent``."""
    if not is_consistent:
        raise SystemExit(f"The results differ: expected {expectation}.")


def _format_medians(timings: Sequence[Timing]) -> str:
    if not timings:
        return ""
    seconds = median(timing.seconds for timing in timings)
    memory_bytes = median(timing.peak_memory_bytes for timing in timings)
    return f"{seconds:.3g} s" + (f", {memory_bytes / 1e9:.1f} GB" if memory_bytes else "")
