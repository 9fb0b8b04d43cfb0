"""The schemas of the public data sets, and the generic schemas for user-supplied files."""

from dataclasses import replace

from dtsm_dask.evaluation.datasets import converters, role_converters, usage_converters
from dtsm_dask.evaluation.datasets.cell_parsers import (
    create_choice_parser,
    parse_label,
    parse_number,
    parse_reddy_statistics,
)
from dtsm_dask.evaluation.datasets.converters import (
    create_rater_converter,
    create_row_converter,
    create_text_converter,
    create_word_converter,
    create_word_item_factory,
)
from dtsm_dask.evaluation.datasets.schema import Column, DatasetSchema


def _create_text_columns(headers: str) -> dict[str, Column]:
    """Return one text column for each of the space-separated ``headers``, keyed by its header."""
    return {header: Column(header) for header in headers.split()}


_RATING_COLUMN = Column(
    "rating score similarity sim gold human_mean simlex999 relatedness_score relatedness input "
    "annotator_score mean_rat mean",
    parse_number,
)
_RELATION_COLUMN = Column(
    "type relation",
    create_choice_parser(
        adjective_noun="adjectivenouns EN_ADJ_NN DE_ADJ_NN",
        noun_noun="compoundnouns",
        subject_verb="EN_V_SUBJ DE_V_SUBJ",
        verb_object="verbobjects EN_V_OBJ DE_V_OBJ",
        subject_verb_object="",
    ),
)
_PHRASE_COLUMN = Column("phrase mwu mwe compound expression")
_GROUP_COLUMN = Column("group", is_optional=True)
_EVENT_COLUMNS = {
    "subject": Column("subject subj agent"),
    "verb": Column("verb"),
    "object": Column("object obj patient"),
}

# Similarity of words, phrases and sentences

WORD_PAIRS = DatasetSchema(
    {
        "first": Column("word1 w1 word_a first"),
        "second": Column("word2 w2 word_b second"),
        "gold": _RATING_COLUMN,
    },
    create_word_converter("first", "second"),
)
SIMVERB = DatasetSchema(
    {
        "first": WORD_PAIRS.columns["first"],
        "second": WORD_PAIRS.columns["second"],
        "pos": Column("pos", create_choice_parser(V="")),
        "gold": _RATING_COLUMN,
        "group": Column("relation", parse_label, is_optional=True),
    },
    WORD_PAIRS.convert_records,
    dataset_name="SimVerb",
)
PHRASE_PAIRS = DatasetSchema(
    {
        "first": Column("phrase1 phrase_a"),
        "second": Column("phrase2 phrase_b"),
        "gold": _RATING_COLUMN,
        "relation": replace(_RELATION_COLUMN, is_optional=True),
    },
    create_text_converter("first", "second"),
)
ML2008 = DatasetSchema(
    {
        **_create_text_columns("participant verb noun landmark"),
        "gold": _RATING_COLUMN,
        "item_key": Column("hilo"),
    },
    create_rater_converter(
        create_word_item_factory("noun verb", "noun landmark", relation="subject-verb")
    ),
    dataset_name="ML2008",
    requires_header=True,
)
ML2010 = DatasetSchema(
    {
        **_create_text_columns("s1lemma1 s1lemma2 s2lemma1 s2lemma2"),
        "relation": _RELATION_COLUMN,
        "gold": _RATING_COLUMN,
    },
    create_rater_converter(converters.create_ml2010_item),
    dataset_name="ML2010",
    requires_header=True,
)
BIRD = DatasetSchema(
    {**_create_text_columns("term1 term2 source"), "gold": _RATING_COLUMN},
    create_row_converter(converters.create_bird_item),
    dataset_name="BiRD",
    requires_header=True,
)
SENTENCE_PAIRS = DatasetSchema(
    {
        "first": Column("sentence1 sentence_a"),
        "second": Column("sentence2 sentence_b"),
        "gold": _RATING_COLUMN,
    },
    create_text_converter("first", "second"),
)
STS_BENCHMARK = DatasetSchema(
    {
        "group": Column("genre"),
        **_create_text_columns("filename year"),
        "id": Column("id", parse_number),
        "gold": _RATING_COLUMN,
        "first": SENTENCE_PAIRS.columns["first"],
        "second": SENTENCE_PAIRS.columns["second"],
    },
    SENTENCE_PAIRS.convert_records,
    dataset_name="STS-B",
    has_extra_columns=True,  # Some rows end with the sources of their sentences.
)

# Similarity of transitive sentences

_VERB_PAIR_COLUMNS = {
    **_EVENT_COLUMNS,
    "landmark": Column("landmark paraphrase verb2"),
    "gold": _RATING_COLUMN,
}
VERB_PAIRS = DatasetSchema(
    # One sentence pair of GS2011 occurs twice, as HIGH and as LOW, so `hilo` is part of the key.
    {**_VERB_PAIR_COLUMNS, "item_key": Column("hilo", is_optional=True)},
    create_rater_converter(
        create_word_item_factory(
            "subject verb object", "subject landmark object", relation="subject-verb-object"
        )
    ),
)
KS2013 = DatasetSchema(
    {
        **_VERB_PAIR_COLUMNS,
        **_create_text_columns("adj_subj adj_obj"),
        "item_key": Column("sentence_id"),
    },
    # In KS2013, the ambiguous verb is in the column `landmark`.
    create_rater_converter(
        create_word_item_factory(
            "adj_subj subject landmark adj_obj object", "adj_subj subject verb adj_obj object"
        )
    ),
    dataset_name="KS2013",
    requires_header=True,
)
KS2013_HEADS = replace(KS2013, convert_records=VERB_PAIRS.convert_records)  # Without adjectives.

# Thematic fit

RATED_EVENTS = DatasetSchema(
    {**_EVENT_COLUMNS, "gold": _RATING_COLUMN}, create_word_converter("subject verb object")
)
RATED_ROLES = DatasetSchema(
    {
        **_create_text_columns("verb noun"),
        "group": Column(
            "role", create_choice_parser(A0="ARG0 agent", A1="ARG1 patient", A2="ARG2")
        ),
        "gold": _RATING_COLUMN,
    },
    create_row_converter(converters.create_role_item),
)
CONTRASTED_EVENTS = DatasetSchema(
    {
        **_EVENT_COLUMNS,
        "label": Column("congruent label", create_choice_parser(yes="true", no="false")),
    },
    converters.convert_contrast_records,
    has_extra_columns=True,
)
CONTRASTED_OBJECTS = DatasetSchema(
    {
        **_EVENT_COLUMNS,
        "object": Column("plausible_object"),
        "distractor": Column("implausible_object related_object"),
        "group": _GROUP_COLUMN,
    },
    create_word_converter("subject verb object", "subject verb distractor"),
    # By column order, this would also match a file of rated events that has an invalid rating.
    requires_header=True,
)
RATED_DEPENDENCIES = DatasetSchema(
    {
        "head": Column("head verb predicate"),
        "dependent": Column("dependent noun argument"),
        "gold": Column(f"{_RATING_COLUMN.headers} plausibility", parse_number),
        "group": Column("relation role", role_converters.parse_dependency, is_optional=True),
    },
    create_row_converter(role_converters.create_dependency_item),
)

# Word order and semantic roles

CONTRASTED_SENTENCES = DatasetSchema(
    {
        "plausible": Column("plausible"),
        "implausible": Column("implausible reversal reversed"),
        "group": _GROUP_COLUMN,
    },
    create_text_converter("plausible", "implausible"),
)
REVERSIBLE_EVENTS = DatasetSchema(
    {**_EVENT_COLUMNS, "group": _GROUP_COLUMN},
    create_word_converter("subject verb object", "object verb subject"),
    requires_header=True,
)
EVENTS_ADAPT = DatasetSchema(
    {
        **_create_text_columns("ItemNum Sentence"),
        "label": Column("Plausibility", create_choice_parser(plausible="", implausible="")),
        "voice": Column("Voice", create_choice_parser(active="", passive="")),
        "group": Column(
            "TrialType",
            create_choice_parser(animate_inanimate="AI", animate_animate="AAN", reversible="AAR"),
        ),
    },
    role_converters.convert_events_adapt_records,
    dataset_name="EventsAdapt",
    requires_header=True,
)
PARAPHRASES = DatasetSchema(
    {
        "target": Column("sentence event phrase"),
        "answer": Column("paraphrase"),
        "distractor": Column("distractor reversal"),
        "group": _GROUP_COLUMN,
    },
    create_text_converter("target", "answer", "distractor"),
)
TERM_PROPERTIES = DatasetSchema(
    {
        "term": Column("term word"),
        "property": Column("property definition"),
        "group": _GROUP_COLUMN,
    },
    create_text_converter("term", "property"),
)
RELPRON = DatasetSchema(
    {
        "role": Column("role", create_choice_parser(SBJ="", OBJ="")),
        **_create_text_columns("term head pronoun word1 word2"),
    },
    create_row_converter(role_converters.create_relpron_item),
    dataset_name="RELPRON",
)

# Compositionality and figurative usage

_parse_figurative_flag = create_choice_parser(
    figurative="true yes 1 idiomatic", literal="false no 0 compositional"
)
LABELLED_PHRASES = DatasetSchema(
    {"phrase": _PHRASE_COLUMN, "gold": Column("figurative label class", _parse_figurative_flag)},
    create_text_converter("phrase"),
)
KRENN = DatasetSchema(
    {**_create_text_columns("PP verb"), "gold": Column("is.figur", _parse_figurative_flag)},
    create_row_converter(converters.create_krenn_item),
    dataset_name="KrennPPV",
    requires_header=True,
)
RATED_PHRASES = DatasetSchema(
    {"phrase": _PHRASE_COLUMN, "gold": _RATING_COLUMN}, create_text_converter("phrase")
)
REDDY = DatasetSchema(
    {
        "phrase": Column("phrase word"),
        "gold": Column(
            "Reddy's_figures "
            "Word1_mean/Word1_std/Word2_mean/Word2_std/Cpd_mean/Cpd_std/mean1*mean2",
            parse_reddy_statistics,
        ),
    },
    create_row_converter(converters.create_reddy_item),
)
DISCO = DatasetSchema(
    {"relation": _RELATION_COLUMN, "phrase": _PHRASE_COLUMN, "gold": _RATING_COLUMN},
    create_text_converter("phrase"),
)
DISCO_COARSE = DatasetSchema(
    {
        **DISCO.columns,
        "gold": Column("class label", create_choice_parser(low="", medium="", high="")),
    },
    create_text_converter("phrase"),
)
PHRASE_USAGES = DatasetSchema(
    {
        "phrase": _PHRASE_COLUMN,
        "gold": Column(
            "label use",
            create_choice_parser(figurative="figuratively idiomatic", literal="literally", both=""),
        ),
        "context": Column("context text"),
    },
    create_row_converter(converters.create_usage_item),
)
SEMEVAL_5B = DatasetSchema(
    {"id": Column("id", parse_number), **PHRASE_USAGES.columns}, PHRASE_USAGES.convert_records
)

# Words in context

_USAGE_PAIR_COLUMNS = {
    "first": Column("usage1 usage_a sentence1", usage_converters.parse_usage_cell),
    "second": Column("usage2 usage_b sentence2", usage_converters.parse_usage_cell),
}
LABELLED_USAGE_PAIRS = DatasetSchema(
    {
        **_USAGE_PAIR_COLUMNS,
        "gold": Column("same label", usage_converters.parse_sense_label),
        "group": _GROUP_COLUMN,
    },
    create_row_converter(usage_converters.create_usage_pair_item),
)
RATED_USAGE_PAIRS = DatasetSchema(
    {**_USAGE_PAIR_COLUMNS, "gold": _RATING_COLUMN, "group": _GROUP_COLUMN},
    LABELLED_USAGE_PAIRS.convert_records,
)
WIC = DatasetSchema(
    {
        "word": Column("word"),
        "pos": Column("pos", create_choice_parser(noun="N", verb="V")),
        "indices": Column("indices", usage_converters.parse_index_pair),
        **_create_text_columns("example1 example2"),
    },
    usage_converters.convert_wic_records,
    dataset_name="WiC",
)
SUBSTITUTES = DatasetSchema(
    {
        "usage": Column("usage sentence context", usage_converters.parse_usage_cell),
        "substitute": Column("substitute"),
        "weight": Column("weight count votes", usage_converters.parse_weight, is_optional=True),
    },
    usage_converters.convert_substitute_records,
)
LEXSUB = DatasetSchema(
    {
        "target": Column("target", usage_converters.parse_tagged_target),
        "id": Column("id", usage_converters.parse_token_index),
        "index": Column("index", usage_converters.parse_token_index),
        "sentence": Column("sentence"),
    },
    usage_converters.convert_lexsub_records,
    dataset_name="SemEval 2007 task 10",
)

# Relations between words

ASSOCIATIONS = DatasetSchema(
    {
        "cue": Column("cue stimulus word1"),
        "target": Column("target response word2"),
        "gold": Column("type class label", create_choice_parser(first="", hapax="", random="")),
    },
    create_word_converter("cue", "target"),
    has_extra_columns=True,
)
QUESTIONS = DatasetSchema(
    {
        "target": Column("target question word"),
        "answer": Column("answer correct synonym solution"),
        "distractor": Column("distractor distractor1 wrong wrong1", is_repeated=True),
    },
    create_row_converter(converters.create_question_item),
    has_extra_columns=True,
)
CATEGORIES = DatasetSchema(
    {
        "word": Column("word noun item concept", str),
        "gold": Column("category class class1 label", parse_label),
    },
    converters.convert_category_records,
)
ANALOGIES = DatasetSchema(
    {
        "a": Column("a word1"),
        "b": Column("b word2"),
        "c": Column("c word3"),
        "d": Column("d word4"),
    },
    create_word_converter("a", "b", "c", "d"),
    section_prefix=":",
)
RELATED_PAIRS = DatasetSchema(
    {"word": Column("word"), "answers": Column("answers answer")},
    create_row_converter(converters.create_related_pair_item),
    section_prefix=":",
)
BLESS = DatasetSchema(
    {
        **_create_text_columns("concept class"),
        "gold": Column("relation", parse_label),
        "relatum": Column("relatum"),
    },
    converters.convert_bless_records,
)
PRIMES = DatasetSchema(
    {
        "target": Column("target targetword"),
        "prime": Column("prime related"),
        "group": Column("relation relation1", is_optional=True),
        "unrelated": Column("unrelated", is_optional=True),
    },
    create_row_converter(converters.create_priming_item),
)
UNRELATED_PRIMES = DatasetSchema(
    {"target": PRIMES.columns["target"], "prime": Column("unrelated prime")},
    PRIMES.convert_records,
)
