"""``Item``, the common representation of the rows of all gold files."""

import re
from dataclasses import dataclass, replace

type Text = str | tuple[str, ...]
"""Running text, from which stop words may be removed, or a tuple of words that are all required."""

OPEN_SLOT = "_"
"""The placeholder for the unspecified subject or object of an event."""

_POS_TAG_SUFFIX = re.compile(r"(?<=\w)-[nvjar](?!\S)")
_MIN_TAGGED_FRACTION = 0.9


@dataclass(frozen=True)
class Item:
    """One test or training instance.

    Attributes
    ----------
    line
        The 1-based line number in the gold file.
    texts
        The words or phrases to score. The protocol defines the meaning of each position.
    gold
        The gold rating or class label; empty if ``texts`` contains the correct answer.
    ratings
        The individual ratings whose mean is ``gold``, if the file has one row per rater.
    group
        The name of the subset for which a separate score is reported.
    relation
        The syntactic relation within each phrase, such as ``verb-object``.
    context
        The text around the phrase, for the classification of figurative usage.
    surface_text
        The last of ``texts`` as inflected running text, if the file has only its lemmas.
    usages
        The texts in which the words of ``texts`` are marked with ``<b>`` and ``</b>``.
    """

    line: int
    texts: tuple[Text, ...]
    gold: float | str = ""
    ratings: tuple[float, ...] = ()
    group: str = ""
    relation: str | None = None
    context: str = ""
    surface_text: str = ""
    usages: tuple[str, ...] = ()

    @property
    def words(self) -> list[str]:
        """The words of all ``texts``, excluding ``OPEN_SLOT``."""
        return [word for text in self.texts for word in split_words(text) if word != OPEN_SLOT]

    def __str__(self) -> str:
        return " / ".join(self.usages or map(join_words, self.texts))


def split_words(text: Text) -> list[str]:
    return text.split() if isinstance(text, str) else list(text)


def join_words(text: Text) -> str:
    return " ".join(split_words(text))


def is_tagged(words: list[str]) -> bool:
    """Return whether over 90% of ``words`` have a part-of-speech suffix, as in ``sun-n``."""
    tagged_count = sum(bool(_POS_TAG_SUFFIX.search(word)) for word in words)
    return tagged_count > _MIN_TAGGED_FRACTION * len(words)


def strip_tags(items: list[Item]) -> list[Item]:
    """Remove the part-of-speech suffixes from ``items`` if their words satisfy ``is_tagged``."""
    if not is_tagged([word for item in items for word in item.words]):
        return items
    return [replace(item, texts=tuple(map(_strip_text_tags, item.texts))) for item in items]


def _strip_text_tags(text: Text) -> Text:
    if isinstance(text, str):
        return _POS_TAG_SUFFIX.sub("", text)
    return tuple(_POS_TAG_SUFFIX.sub("", word) for word in text)
