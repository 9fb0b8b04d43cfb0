"""Every setting, declared once as TOML key, Python keyword and command-line flag."""

import difflib
import re
from typing import TYPE_CHECKING, Any, Literal, Self, get_args

from pydantic import BaseModel, ByteSize, ConfigDict, Field, ValidationError, model_validator

from dtsm_dask.config.field_types import (
    ColumnNames,
    DocumentConditions,
    EncodingName,
    EvaluationSets,
    FrequencyBand,
    LanguageCode,
    NonBooleanInt,
    ParserName,
    PartsOfSpeech,
    WordList,
)
from dtsm_dask.config.methods import METHODS, MethodSpec, get_default_method
from dtsm_dask.credentials import redact_credentials
from dtsm_dask.utils.urls import get_file_name

StageGroup = Literal["tokens", "counts", "tensor", "factors", "roles"]
FormatName = Literal[
    "auto",
    "vertical",
    "bnc",
    "tei",
    "conllu",
    "tagged",
    "trees",
    "text",
    "mediawiki",
    "jsonl",
    "csv",
    "parquet",
]
WeightingName = Literal[
    "count", "boolean", "log", "ppmi", "lmi", "t-score", "log-likelihood", "tf-idf", "correlation"
]
TwoWaySpace = Literal[
    "window", "hal", "pairs", "coals", "positions", "document", "dependency", "arcs", "path"
]
if TYPE_CHECKING:
    MethodName = str
else:
    MethodName = Literal[*METHODS]

FILE_SETTINGS = ("stop_words", "keep_words", "phrases", "context_words", "sample_words")
STOP_LISTS = ("default", "thesis", "none")

_TWO_WAY_WEIGHTINGS = ("tf-idf", "correlation")
_MAX_PATH_LENGTH = 8
_MAX_CORE_ENTRIES = 1 << 26
_CORPUS_DEFAULT = "The default depends on the corpus size."


def _declare_setting(
    group: StageGroup | None, default: Any, description: str, **constraints: Any
) -> Any:
    """``group`` is the first stage group whose result depends on the setting."""
    return Field(
        default, description=description, json_schema_extra={"group": group}, **constraints
    )


class Settings(BaseModel):
    """The user's settings. None stands for a default that ``resolve_settings`` may fill in."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    format: FormatName = _declare_setting(
        "tokens", "auto", "The corpus format, if it is not detected."
    )
    columns: ColumnNames | None = _declare_setting(
        "tokens", None, "The columns of vertical files, such as word,pos,lemma. _ skips one."
    )
    text_column: str | None = _declare_setting(
        "tokens", None, "The column of JSON Lines, CSV or Parquet files that holds the text."
    )
    encoding: EncodingName | None = _declare_setting(
        "tokens", None, "The encoding of corpus files that are not UTF-8."
    )
    encoding_errors: Literal["strict", "replace"] = _declare_setting(
        "tokens", "strict", "Whether an undecodable byte stops the build or becomes U+FFFD."
    )
    language: LanguageCode = _declare_setting(
        "tokens",
        "en",
        "The language code, for stop words, stems, and the tokens and lemmas of plain text.",
    )

    parser: ParserName = _declare_setting(
        "counts", "auto", "The source of missing tags and parses: auto, none or spacy:MODEL."
    )
    space: Literal["triples", TwoWaySpace, "dm", "svo"] = _declare_setting(
        "counts", "triples", "What co-occurs: the thesis's triples, or another model's contexts."
    )
    term: Literal["lemma", "word", "lemma-pos", "stem"] = _declare_setting(
        "counts", "lemma", "What a token is counted as."
    )
    stop_words: WordList = _declare_setting(
        "counts", "default", "Words to remove: default (function words), thesis, none, or a file."
    )
    targets: NonBooleanInt | None = _declare_setting(
        "counts", None, f"The number of target words. {_CORPUS_DEFAULT}", ge=1, le=10_000_000
    )
    contexts: NonBooleanInt | None = _declare_setting(
        "counts", None, f"The number of context words. {_CORPUS_DEFAULT}", ge=0, le=10_000_000
    )
    min_word_count: NonBooleanInt = _declare_setting(
        "counts", 1, "The minimum frequency of a word.", ge=1
    )
    keep_words: WordList | None = _declare_setting(
        "counts", None, "A file of words to put on all three axes, regardless of frequency."
    )
    phrases: WordList | None = _declare_setting(
        "counts", None, "A file of multiword units, to count as single terms on all three axes."
    )
    evaluate: EvaluationSets | None = _declare_setting(
        None, None, "Evaluation sets whose words and phrases to keep, as TASK:FILE,..."
    )
    context_band: FrequencyBand | None = _declare_setting(
        "counts", None, "Take contexts only from this range of frequencies, such as 5-50."
    )
    context_pos: PartsOfSpeech | None = _declare_setting(
        "counts", None, "Take contexts only from these parts of speech, such as noun,verb."
    )
    context_words: WordList | None = _declare_setting(
        "counts", None, "A file of words to add to the contexts."
    )
    documents: DocumentConditions | None = _declare_setting(
        "counts", None, "Count only documents with these attributes, such as type=NEWS."
    )
    sample_words: WordList | None = _declare_setting(
        "counts", None, "A file of words. Count only a sample of the sentences with each."
    )
    sample_sentences: NonBooleanInt = _declare_setting(
        "counts", 200, "The number of sentences per sampled word.", ge=1
    )
    window: NonBooleanInt = _declare_setting(
        "counts", 2, "The number of neighbours on each side.", ge=1, le=1000
    )
    min_count: NonBooleanInt | None = _declare_setting(
        "counts", None, f"The minimum count of a triple. {_CORPUS_DEFAULT}", ge=1, le=10**15
    )

    weighting: WeightingName = _declare_setting("tensor", "ppmi", "How counts become weights.")
    smoothing: float = _declare_setting(
        "tensor",
        1.0,
        "The exponent of context frequencies in expected counts; 1 is no smoothing.",
        gt=0,
        le=1,
    )
    shift: float = _declare_setting(
        "tensor", 1.0, "A factor on expected counts, which lowers PMI by its logarithm.", gt=0
    )

    method: MethodName | None = _declare_setting(
        "factors", None, "The decomposition. By default, ntf-pairs for triples and ntf otherwise."
    )
    rank: NonBooleanInt | None = _declare_setting(
        "factors", None, f"The number of latent components. {_CORPUS_DEFAULT}", ge=1, le=4096
    )
    context_rank: NonBooleanInt | None = _declare_setting(
        "factors", None, "For tucker, the rank of the two context axes.", ge=1, le=4096
    )
    svd_exponent: float = _declare_setting(
        "factors", 1.0, "For svd, the exponent of the singular values in word vectors.", ge=0, le=2
    )
    max_iter: NonBooleanInt = _declare_setting(
        "factors", 30, "The maximum number of iterations.", ge=1
    )
    tol: float | None = _declare_setting(
        "factors",
        None,
        "Stop when an iteration improves the fit or score by less than this fraction. "
        "By default, 0.01 for ntf-pairs and 0.001 otherwise.",
        ge=0,
        lt=1,
    )
    seed: NonBooleanInt = _declare_setting(
        "factors", 0, "The seed of all random choices.", ge=0, lt=2**63
    )

    until: StageGroup = _declare_setting(None, "roles", "Stop after this stage.")
    workers: NonBooleanInt | None = _declare_setting(
        None, None, "The number of cores of the local cluster. By default, all.", ge=1, le=1024
    )
    memory_limit: ByteSize | None = _declare_setting(
        None, None, "Memory per worker, such as 4GB. What does not fit is streamed.", ge=10**8
    )
    scheduler: str | None = _declare_setting(
        None, None, "The address of a Dask scheduler to use instead of a local cluster."
    )

    def __repr__(self) -> str:
        """Dask logs the arguments of a failed task, and URLs may contain credentials."""
        return redact_credentials(super().__repr__())

    @property
    def method_name(self) -> str:
        return self.method or get_default_method(self.space)

    @property
    def method_spec(self) -> MethodSpec:
        return METHODS[self.method_name]

    def replace_values(self, **changes: Any) -> Self:
        """Return a validated copy with ``changes``."""
        return type(self)(**{name: getattr(self, name) for name in self.model_fields_set} | changes)

    def get_group_settings(self, group: str) -> dict[str, Any]:
        """Return, as JSON values, the settings that ``group`` adds to those of earlier groups."""
        return {
            name: value
            for name, value in self.model_dump(mode="json").items()
            if Settings.model_fields[name].json_schema_extra == {"group": group}
        }

    def to_stored_settings(self) -> dict[str, Any]:
        """Return what a model records: no cluster settings, and only the names of files."""
        stored: dict[str, Any] = {}
        for group in get_args(StageGroup):
            stored |= self.get_group_settings(group)
        for name in FILE_SETTINGS:
            if isinstance(stored[name], str):
                stored[name] = get_file_name(stored[name])
            elif stored[name] is not None:
                stored[name] = f"{len(stored[name])} listed"
        if self.parser.startswith("spacy:"):
            stored["parser"] = f"spacy:{get_file_name(self.parser.removeprefix('spacy:'))}"
        if self.evaluate:
            stored["evaluate"] = sorted({get_file_name(table["file"]) for table in self.evaluate})
        return stored

    @model_validator(mode="after")
    def _check_method_settings(self) -> Self:
        method = self.method_spec
        for name, field in Settings.model_fields.items():
            owners = [owner for owner, spec in METHODS.items() if name in spec.specific_settings]
            if owners and self.method_name not in owners and getattr(self, name) != field.default:
                raise ValueError(f"`{name}` is for method = {' or '.join(owners)} only")
        rank = self.rank or method.compute_default_rank(0)
        if method.has_core and rank * (self.context_rank or rank) ** 2 > _MAX_CORE_ENTRIES:
            raise ValueError(
                f"The core would be too large (over {_MAX_CORE_ENTRIES:,} entries): "
                "lower `rank` or `context_rank`"
            )
        return self

    @model_validator(mode="after")
    def _check_space(self) -> Self:
        method, is_two_way = self.method_spec, self.space in get_args(TwoWaySpace)
        if method.required_space not in (None, self.space):
            raise ValueError(
                f"{self.method} needs space = {method.required_space}. "
                f"For {self.space}, use {get_default_method(self.space)}"
            )
        if self.weighting in _TWO_WAY_WEIGHTINGS and not is_two_way:
            raise ValueError(f"{self.weighting} needs a two-way space, which {self.space} is not")
        if (2 if is_two_way else 3) not in method.axis_counts:
            order = "three" if is_two_way else "two"
            raise ValueError(f"{self.method} needs a {order}-way space, which {self.space} is not")
        if self.space == "path" and self.window > _MAX_PATH_LENGTH:
            raise ValueError(f"For paths, `window` is their length, and at most {_MAX_PATH_LENGTH}")
        return self


def describe_validation_error(
    validation_error: ValidationError, model: type[BaseModel], field_kind: str
) -> tuple[str, str]:
    """Return the first invalid field's name and a message, which calls it a ``field_kind``."""
    error = validation_error.errors()[0]
    reason = re.sub(r"^(Value error, |Input )", "", error["msg"])
    if not error["loc"]:
        return "", f"{reason}."
    name = str(error["loc"][0])
    if error["type"] == "missing":
        return name, f"The {field_kind} `{name}` is missing."
    if error["type"] == "extra_forbidden":
        closest_name = difflib.get_close_matches(name, model.model_fields, 1, cutoff=0)[0]
        return name, f"Unknown {field_kind} {name!r}. Did you mean {closest_name!r}?"
    return name, f"{name} = {error['input']!r}: {reason}."
