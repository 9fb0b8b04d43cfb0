"""Bit flags for the properties of a word that do not depend on its context."""

# The alternative readings that the tagger may choose.
CAN_BE_NOUN, CAN_BE_BASE, CAN_BE_VBZ, CAN_BE_VBD, CAN_BE_VBN, CAN_BE_VBG, CAN_BE_NAME = (
    1 << bit for bit in range(7)
)
CAN_BE_VERB = CAN_BE_BASE | CAN_BE_VBZ | CAN_BE_VBD | CAN_BE_VBN | CAN_BE_VBG
READINGS = CAN_BE_NOUN | CAN_BE_VERB | CAN_BE_NAME

BE, HAVE, DO, GET, NEGATION, CLITIC_S, THAT, BY, OF, HER, THERE, LIKE = (
    1 << bit for bit in range(7, 19)
)
NOMINATIVE, ACCUSATIVE, ARTICLE, SINGULAR, SUBORDINATOR, TEMPORAL_PREPOSITION = (
    1 << bit for bit in range(19, 25)
)
PARTICLE, PREPOSITIONAL_PARTICLE, TAKE, TIME, DITRANSITIVE, LINKING, REPORTING = (
    1 << bit for bit in range(25, 32)
)
CAUSATIVE, CLAUSAL_NOUN, INTRANSITIVE, WHAT, YEAR, MINE, MODAL_NOUN = (
    1 << bit for bit in range(32, 39)
)
APOSTROPHE, OBJECT_CONTROL, SUBJECT_CONTROL, ONLY = (1 << bit for bit in range(39, 43))
ASPECTUAL, NAMING, RARE_VERB = (1 << bit for bit in range(43, 46))
HAS_FINAL_TAG = 1 << 46  # The corpus has a fine tag, which the tagger must keep.
LEFT = 1 << 47
AUXILIARY = BE | HAVE | DO

_WORD_CLASSES = {
    BE: "be am is are was were been being 'm 're ai",
    HAVE: "have has had having 've",
    DO: "do does did",
    GET: "get gets got gotten getting",
    NEGATION: "not n't never",
    CLITIC_S: "'s",
    APOSTROPHE: "' ‘",
    SUBJECT_CONTROL: "able unable likely unlikely willing unwilling ready eager keen reluctant",
    THAT: "that",
    BY: "by",
    OF: "of",
    ONLY: "only just merely",
    HER: "her",
    THERE: "there",
    LIKE: "like",
    WHAT: "what whatever whoever",
    MINE: "mine",
    LEFT: "left",
    MODAL_NOUN: "will can might must",
    NOMINATIVE: "i he she we they",
    ACCUSATIVE: """me him us them myself yourself himself herself itself ourselves themselves""",
    ARTICLE: "a an the every no",
    SINGULAR: "a an every each another this",
    SUBORDINATOR: "if because although though while whilst whereas whether unless",
    TEMPORAL_PREPOSITION: "after before since until till as once than",
    PARTICLE: "up off out down away back apart aside forth",
    PREPOSITIONAL_PARTICLE: "on in over around along through",
    TAKE: "take takes took taken taking",
    TIME: """today yesterday tomorrow tonight morning afternoon evening night day days week weeks
        weekend month months year years decade decades century centuries hour hours minutes times
        monday tuesday wednesday thursday friday saturday sunday january february april june july
        august september october november december""",
    CLAUSAL_NOUN: """fact idea belief claim evidence view notion possibility hope news sense
        grounds assumption conclusion argument theory hypothesis fear concern impression proof
        suggestion indication condition extent doubt opinion feeling time way reason""",
}
_VERB_CLASSES = {
    DITRANSITIVE: """give send show tell offer grant award teach bring hand lend owe pay sell buy
        ask cost earn deny promise write""",
    ASPECTUAL: """begin start stop keep continue finish avoid enjoy like love hate try consider
        include involve suggest recommend go quit risk remember mean prefer resume cease""",
    NAMING: "call name title entitle dub label term nickname know consider deem",
    LINKING: "become remain seem appear",
    REPORTING: """say think believe know feel hope claim argue suggest suppose guess realize realise
        mean state note report announce insist admit conclude assume wish ensure""",
    OBJECT_CONTROL: """allow ask force enable encourage persuade order require urge invite cause
        permit tell convince expect want help compel advise instruct inspire prompt teach""",
    CAUSATIVE: "let make help",
    INTRANSITIVE: """go come arrive die happen exist live fall rise emerge belong consist
        depend look stay last wait talk listen sleep sit agree tend amount result proceed
        participate respond compete flourish occur graduate travel disappear vanish""",
}


def _invert_classes(classes: dict[int, str]) -> frozendict[str, int]:
    features: dict[str, int] = {}
    for feature, words in classes.items():
        for word in words.split():
            features[word] = features.get(word, 0) | feature
    return frozendict(features)


WORD_FEATURES = _invert_classes(_WORD_CLASSES)
"""The features of lower-case forms."""
VERB_FEATURES = _invert_classes(_VERB_CLASSES)
"""The features of verb lemmas."""
