"""A build's settings, together with the content of the word lists that they name."""

from dataclasses import dataclass
from typing import Any

from dtsm_dask.config.settings import Settings
from dtsm_dask.contexts import SPACES
from dtsm_dask.errors import SettingsError
from dtsm_dask.language.normaliser import PHRASE_JOINER, STEMMERS, Normaliser
from dtsm_dask.vocabulary.document_filter import DocumentFilter
from dtsm_dask.vocabulary.phrases import PhraseMatcher, create_phrase_label
from dtsm_dask.vocabulary.terms import TermRules, should_use_syntax
from dtsm_dask.vocabulary.word_lists import load_stop_words, read_entries


@dataclass(frozen=True)
class BuildPlan:
    """What is known before the corpus is read. ``keep_words`` includes phrases and sample words."""

    settings: Settings
    normaliser: Normaliser
    term_rules: TermRules
    keep_words: tuple[str, ...]
    context_words: tuple[str, ...]
    sample_words: tuple[str, ...]
    document_filter: DocumentFilter | None

    @classmethod
    def from_settings(cls, settings: Settings) -> BuildPlan:
        """Read and validate the word lists of ``settings``."""
        if settings.term == "stem" and settings.language not in STEMMERS:
            raise SettingsError(
                f"There is no stemmer for language {settings.language!r}. "
                f"Choose another `term`, or one of {', '.join(STEMMERS)}."
            )
        normaliser = Normaliser(settings.term, settings.language)
        phrase_entries = read_entries(settings.phrases, "phrases")
        units = [entry for entry in phrase_entries if PHRASE_JOINER in create_phrase_label(entry)]
        matcher = PhraseMatcher.from_entries(units, normaliser) if units else None
        phrase_labels = set(matcher.labels if matcher else ())

        sample_entries = read_entries(settings.sample_words, "sample_words")
        if settings.sample_words is not None and not sample_entries:
            raise SettingsError("`sample_words` lists no word, so the sample would be empty.")
        term_rules = TermRules(
            settings.term,
            settings.language,
            load_stop_words(settings.stop_words, settings.language),
            matcher,
            _find_setting_that_needs_tags(settings),
            should_use_syntax(
                settings.parser, settings.language, settings.stop_words, settings.term
            ),
        )
        keep_entries = read_entries(settings.keep_words, "keep_words")
        context_entries = read_entries(settings.context_words, "context_words")
        return cls(
            settings,
            normaliser,
            term_rules,
            _split_entries(keep_entries + phrase_entries + sample_entries, phrase_labels),
            _split_entries(context_entries, phrase_labels),
            _split_entries(sample_entries, phrase_labels),
            DocumentFilter(settings.documents) if settings.documents else None,
        )

    @property
    def counts_annotated_tokens(self) -> bool:
        """Whether terms and contexts come from the syntax stage, rather than the tokens stage.

        This does not depend on ``method``, so that all methods share their counts.
        """
        settings, rules = self.settings, self.term_rules
        if settings.parser == "none":
            return False
        needs_tags = rules.uses_syntax or rules.setting_requiring_tags is not None
        return needs_tags or SPACES[settings.space].is_syntactic or settings.parser != "auto"

    def get_list_contents(self) -> dict[str, Any]:
        """Return the cache-key value of each word-list setting: its content, not its path."""
        return {
            "stop_words": sorted(self.term_rules.stop_words),
            "keep_words": self.keep_words,
            "context_words": self.context_words,
            "phrases": self.term_rules.phrases and self.term_rules.phrases.labels,
            # The seed affects the counts only if sentences are sampled.
            "sample_words": self.sample_words and (self.sample_words, self.settings.seed),
        }


def _split_entries(entries: list[str], phrase_labels: set[str]) -> tuple[str, ...]:
    """Replace each entry by its label if that is in ``phrase_labels``, or else by its words."""
    words: set[str] = set()
    for entry in entries:
        label = create_phrase_label(entry)
        words.update([label] if label in phrase_labels else entry.split())
    return tuple(sorted(words))


def _find_setting_that_needs_tags(settings: Settings) -> str | None:
    if settings.term == "lemma-pos":
        return "term = lemma-pos"
    return "`context_pos`" if settings.context_pos else None
