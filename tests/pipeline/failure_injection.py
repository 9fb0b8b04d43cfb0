"""Small units of work, and failures in the middle of them.

As a script, this runs ``dtsm`` and sends itself a signal at the n-th file below a directory.
"""

import itertools
import os
import signal
import sys
from collections import Counter
from functools import partial
from pathlib import Path

from distributed import WorkerPlugin

from dtsm_dask.cli.main import main
from dtsm_dask.corpus import shards
from dtsm_dask.execution.slabs import SlabCache
from dtsm_dask.pipeline.stages import counts, factors, tokens
from dtsm_dask.store import lease
from dtsm_dask.store.files import Store


def use_small_units(set_attribute):
    set_attribute(tokens, "plan_shards", partial(shards.plan_shards, block_bytes=6000))
    set_attribute(tokens, "BLOCK_BYTES", 3000)
    set_attribute(counts, "compute_partition_capacity", lambda *_: 800)
    set_attribute(factors, "CHECKPOINT_TIME_FRACTION", 1e9)
    set_attribute(lease, "RENEWAL_INTERVAL_SECONDS", 0.4)


def install_write_hook(hook):
    """Call ``hook(path)`` whenever a file has been written but not yet renamed."""
    write_file = Store.write_file

    def write_with_hook(self, path, write_content, **options):
        return write_file(self, path, lambda file: (write_content(file), hook(path))[0], **options)

    Store.write_file = write_with_hook


class KillOncePerStage(WorkerPlugin):
    """In each stage, the first worker to reach its third write or slab kills itself."""

    def __init__(self, marker_directory):
        self.marker_directory = Path(marker_directory)

    def setup(self, worker):
        load_slab, call_counts = SlabCache.__call__, Counter()

        def kill_worker(stage):
            call_counts[stage] += 1
            if call_counts[stage] == 3 and not (self.marker_directory / stage).exists():
                (self.marker_directory / stage).touch()
                os.kill(os.getpid(), signal.SIGKILL)

        install_write_hook(lambda path: kill_worker(path.partition("/")[0]))
        SlabCache.__call__ = lambda *arguments: kill_worker("factors") or load_slab(*arguments)


if __name__ == "__main__":
    signal_name, directory, file_number, *arguments = sys.argv[1:]
    file_numbers = itertools.count(1)

    def send_signal(path):
        if path.startswith(directory) and next(file_numbers) == int(file_number):
            os.kill(os.getpid(), getattr(signal, signal_name))

    # A test runner that was started in the background passes on an ignored SIGINT.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    use_small_units(setattr)
    install_write_hook(send_signal)
    sys.exit(main(arguments))
