"""Tag and chunk English token tables, and extract events from dependency parses.

In the order of the data flow:

1. ``lexicon`` (untagged text) or ``tag_sets`` (tagged text) gives each type a tag and features.
2. ``sentences`` copies each sentence to a buffer, and runs ``tagger``, ``chunker`` and
   ``attachment`` on it. These are plain Python, which ``compiled`` compiles for corpora.
3. ``annotation`` (corpora) and ``queries`` (short texts) build the output table, with ``lemmas``.
4. ``events`` finds the subject and object of each verb in ``trees``, from any parser.
"""
