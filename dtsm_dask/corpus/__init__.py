"""Read corpora into token tables.

In the order of the data flow:

1. ``discovery`` expands paths, globs and URLs to a list of ``CorpusFile``.
2. ``shards`` splits files into spans (byte ranges) and groups the spans into shards (tasks).
3. ``streams`` opens each file or archive member of a span as a decompressed stream.
4. ``chunks`` splits a stream into chunks that end at sentence boundaries.
5. ``blocks`` batches chunks into blocks, and a reader from ``formats`` parses each block into a
   ``TokenTable``.

``in_memory`` builds token tables directly from Python sequences of tokens.
"""
