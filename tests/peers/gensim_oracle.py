"""Reference results from gensim. Call these functions with ``call_in_peer_environment``."""


def load_vectors(path, **options):
    # Not `lazy from`: this module also runs in the peer environment, which has an older Python.
    from gensim.models import KeyedVectors

    return KeyedVectors.load_word2vec_format(path, binary=".bin" in path.suffixes, **options)


def list_words(path):
    return load_vectors(path).index_to_key


def find_neighbours(path, word, neighbour_count):
    return load_vectors(path).most_similar(word, topn=neighbour_count)


def evaluate_word_pairs(path, gold_path):
    """Return Pearson's r, Spearman's rho and the percentage of out-of-vocabulary pairs."""
    pearson, spearman, missing_percent = load_vectors(path).evaluate_word_pairs(gold_path)
    return float(pearson.statistic), float(spearman.statistic), missing_percent


def evaluate_analogies(path, gold_path):
    """Return the analogy accuracy of the vectors in ``path``, a file without a header."""
    return load_vectors(path, no_header=True).evaluate_word_analogies(gold_path)[0]


def evaluate_expressions(path, expressions):
    """Evaluate each Python expression with the ``KeyedVectors`` of ``path`` as ``model``."""
    variables = {"model": load_vectors(path)}
    return [eval(expression, variables) for expression in expressions]
