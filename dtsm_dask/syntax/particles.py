"""Find the particles of phrasal verbs, as in "take the coat off"."""

import numpy as np
import pyarrow as pa

from dtsm_dask.corpus.token_table import TokenTable
from dtsm_dask.syntax.annotation import has_heads
from dtsm_dask.utils.arrow import match_pattern

_PARTICLE_RELATION = r"(?i)^(compound:)?prt$"


def find_particles(table: TokenTable) -> pa.Table:
    """Return ``TokenTable.particles``: each head that has a particle, with its first particle."""
    verbs = particles = np.empty(0, np.intp)
    if has_heads(table):
        relations = table.tokens["relation"].combine_chunks()
        is_particle = match_pattern(relations.dictionary, _PARTICLE_RELATION)
        codes = relations.indices.fill_null(-1).to_numpy()
        particles = np.flatnonzero(np.isin(codes, np.flatnonzero(is_particle)))
        sentences = np.searchsorted(table.sentence_ends, particles, "right")
        starts, ends = np.append(0, table.sentence_ends)[sentences], table.sentence_ends[sentences]
        heads = starts + table.tokens["head"].take(particles).fill_null(0).to_numpy() - 1
        is_valid = (starts <= heads) & (heads < ends) & (heads != particles)
        verbs, first_indices = np.unique(heads[is_valid], return_index=True)
        particles = particles[is_valid][first_indices]
    return pa.table({"verb": verbs.astype(np.int32), "particle": particles.astype(np.int32)})
