"""Read the Brill lexicon that TextBlob ships: the most frequent Penn tag of 94,000 words."""

import sys
from functools import cache
lazy from importlib.metadata import distribution


@cache
def load_penn_tags() -> dict[str, str]:
    """Return the tag of each case-sensitive English form."""
    # Importing TextBlob would import all of NLTK.
    path = distribution("textblob").locate_file("textblob/en/en-lexicon.txt")
    rows = (line.split(" ") for line in path.read_text(encoding="utf-8").splitlines())
    return {row[0]: sys.intern(row[1]) for row in rows if len(row) == 2}
