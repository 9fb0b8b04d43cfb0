"""One declaration per decomposition method. To add a method, write its solver and list it here.

Queries read these declarations, so solvers are imported lazily.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

lazy from dtsm_dask.decompose.kernels.updates import (
    HalsUpdate,
    LeastSquaresUpdate,
    MultiplicativeUpdate,
)
lazy from dtsm_dask.decompose.protocols import Matrices, Solver, Tensor
lazy from dtsm_dask.decompose.solvers.coupled_cp import CoupledCpSolver
lazy from dtsm_dask.decompose.solvers.cp_als import CpAlsSolver
lazy from dtsm_dask.decompose.solvers.poisson_cp import PoissonCpSolver
lazy from dtsm_dask.decompose.solvers.projections import RandomIndexingSolver, TruncatedSvdSolver
lazy from dtsm_dask.decompose.solvers.tucker import TuckerSolver
lazy from dtsm_dask.decompose.triple_factors import fit_triple_factors
lazy from dtsm_dask.decompose.word_vectors import fit_word_vectors

# An alias is evaluated lazily. ``dataclass`` would evaluate a field annotation, and import Numba.
type SolverFactory = Callable[[Mapping[str, Tensor]], Solver]
type RefinementFunction = Callable[[Mapping[str, Tensor], Matrices], Matrices]


@dataclass(frozen=True)
class Refinement:
    """A step after the solver. ``run`` maps ``tables`` and the solver's matrices to new matrices.

    An empty table is omitted. The result is stored, so a resumed build does not repeat the step.
    """

    name: str
    tables: tuple[str, ...]
    run: RefinementFunction


@dataclass(frozen=True, kw_only=True)
class MethodSpec:
    """What the settings, the pipeline and the queries need to know about a method.

    Attributes
    ----------
    create_solver
        Returns the solver, given the tensors named in ``tables``. None if there are no factors.
    version
        Part of the cache key. Increment it when the same inputs give different factors.
    tables
        The stages whose tables the solver reads.
    refinements
        The steps that derive further matrices from those of the solver.
    axis_counts
        The numbers of axes that the method supports.
    required_space
        The only value of ``space`` that the method supports, if there is one.
    specific_settings
        The settings that only the methods which list them accept.
    representation
        The form in which a loaded model answers queries.
    is_non_negative
        Whether all entries of the factors are at least 0.
    compute_default_rank
        Returns the default of ``rank``, given the corpus's token count.
    default_tol
        The default of ``tol``.
    iteration_limit
        Overrides ``max_iter`` for a method that does not iterate until convergence.
    has_core
        Whether the solver holds a dense core of ``rank * context_rank**2`` entries.
    has_roles
        Whether the build also learns subjects and objects, if the corpus has or can get parses.
    rows_per_context
        Factor rows that one pass holds per context word, for the memory estimate.
    """

    create_solver: SolverFactory | None
    version: int = 1
    tables: tuple[str, ...] = ("tensor",)
    refinements: tuple[Refinement, ...] = ()
    axis_counts: tuple[int, ...] = (2, 3)
    required_space: str | None = None
    specific_settings: tuple[str, ...] = ()
    representation: Literal["sparse", "factorised", "coupled"] = "factorised"
    is_non_negative: bool = False
    compute_default_rank: Callable[[int], int] = lambda token_count: 128
    default_tol: float = 0.001
    iteration_limit: int | None = None
    has_core: bool = False
    has_roles: bool = False
    rows_per_context: int = 1

    @property
    def has_factors(self) -> bool:
        return self.create_solver is not None


def _scale_rank(token_count: int) -> int:
    """Return a multiple of 32 from 32 to 448, proportional to the cube root of ``token_count``."""
    return 32 * min(max(1, round(token_count ** (1 / 3) / 23)), 14)


METHODS: Mapping[str, MethodSpec] = frozendict(
    {
        "ntf-pairs": MethodSpec(
            create_solver=lambda tables: CoupledCpSolver(
                HalsUpdate, triples=tables["tensor"], pairs=tables["pair_tensor"]
            ),
            version=3,
            tables=("tensor", "pair_tensor"),
            refinements=(
                # The lambdas keep the imports lazy.
                Refinement(
                    "triples", ("counts", "tensor"), lambda *args: fit_triple_factors(*args)
                ),
                Refinement(
                    "vectors",
                    ("tensor", "pair_counts", "arc_counts"),
                    lambda *args: fit_word_vectors(*args),
                ),
            ),
            axis_counts=(3,),
            required_space="triples",
            representation="coupled",
            is_non_negative=True,
            compute_default_rank=_scale_rank,
            default_tol=0.03,
            has_roles=True,
            rows_per_context=2,
        ),
        "ntf": MethodSpec(create_solver=lambda _: CpAlsSolver(HalsUpdate), is_non_negative=True),
        "ntf-mu": MethodSpec(
            create_solver=lambda _: CpAlsSolver(MultiplicativeUpdate, max_momentum=0),
            is_non_negative=True,
        ),
        "ntf-kl": MethodSpec(create_solver=lambda _: PoissonCpSolver(), is_non_negative=True),
        "cp": MethodSpec(
            create_solver=lambda _: CpAlsSolver(LeastSquaresUpdate, is_non_negative=False)
        ),
        "tucker": MethodSpec(
            create_solver=lambda _: TuckerSolver(),
            axis_counts=(3,),
            specific_settings=("context_rank",),
            has_core=True,
        ),
        "svd": MethodSpec(
            create_solver=lambda _: TruncatedSvdSolver(),
            axis_counts=(2,),
            specific_settings=("svd_exponent",),
        ),
        "nmf": MethodSpec(
            create_solver=lambda _: CpAlsSolver(HalsUpdate), axis_counts=(2,), is_non_negative=True
        ),
        "random-indexing": MethodSpec(
            create_solver=lambda _: RandomIndexingSolver(), axis_counts=(2,), iteration_limit=1
        ),
        "none": MethodSpec(create_solver=None, tables=(), representation="sparse"),
    }
)


def get_default_method(space: str) -> str:
    """Return the name of the first method in ``METHODS`` that supports ``space``."""
    return next(name for name, method in METHODS.items() if method.required_space in (None, space))
