"""The base class of the formats whose files are already tokenised."""

from dataclasses import dataclass, replace

from dtsm_dask.corpus.formats.base import Reader
from dtsm_dask.corpus.lemmas import repair_types
from dtsm_dask.corpus.token_table import TokenTable


@dataclass(frozen=True)
class AnnotatedReader(Reader):
    """A reader that keeps the corpus's tokens, and lemmatises in ``language`` where it must."""

    language: str

    def finalise_table(self, table: TokenTable) -> TokenTable:
        return replace(table, types=repair_types(table.types, self.language))
