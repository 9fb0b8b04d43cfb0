"""The entry point of ``python -m benchmarks``."""

import click

from benchmarks.commands.cluster import measure_cluster
from benchmarks.commands.embeddings import time_embeddings
from benchmarks.commands.features import time_features
from benchmarks.commands.languages import score_languages
from benchmarks.commands.lexicography import time_lexicography
from benchmarks.commands.quality import compare_quality
from benchmarks.commands.queries import time_queries
from benchmarks.commands.scale import measure_scaling
from benchmarks.commands.senses import time_senses
from benchmarks.commands.suite import run_suite


class DefaultSuiteGroup(click.Group):
    """Runs ``suite`` if the first argument is neither a subcommand nor ``--help``."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args and args[0] not in (*self.commands, *ctx.help_option_names):
            args = ["suite", *args]
        return super().parse_args(ctx, args)


main = DefaultSuiteGroup(
    commands=[
        run_suite,
        time_features,
        time_queries,
        time_embeddings,
        time_lexicography,
        time_senses,
        measure_scaling,
        measure_cluster,
        compare_quality,
        score_languages,
    ],
    help="Benchmark dtsm-dask. Without a subcommand, the arguments are passed to `suite`.",
)

if __name__ == "__main__":
    main()
