"""The Penn tags as one-hot integers, so that ``tag & NOUN`` tests membership in a set of tags."""

NN, NNS, NNP, PRP, CD, EX = (1 << bit for bit in range(6))
VB, VBP, VBZ, VBD, VBN, VBG, MD = (1 << bit for bit in range(6, 13))
JJ, JJR, JJS, RB, RP = (1 << bit for bit in range(13, 18))
DT, PRP_POSSESSIVE, POS, IN, TO, CC = (1 << bit for bit in range(18, 24))
WDT, WP, WP_POSSESSIVE, WRB, UH, SYM, CURRENCY = (1 << bit for bit in range(24, 31))
COMMA, PERIOD, COLON, QUOTE, LEFT_BRACKET, RIGHT_BRACKET, HYPH = (1 << bit for bit in range(31, 38))
BOUNDARY = 1 << 38  # The padding on both sides of a sentence.

COMMON_NOUN = NN | NNS
NOUN = COMMON_NOUN | NNP
NOMINAL = NOUN | PRP | CD
ADJECTIVE = JJ | JJR | JJS
FINITE = VBP | VBZ | VBD | MD
VERB = FINITE | VB | VBN | VBG
DETERMINER = DT | PRP_POSSESSIVE | WP_POSSESSIVE
PREPOSITION = IN | TO
RELATIVE = WDT | WP
CLAUSE_END = PERIOD | COLON | BOUNDARY
NOUN_PHRASE_START = NOMINAL | ADJECTIVE | DETERMINER | CURRENCY

TAG_NAMES = frozendict(
    {
        NN: ("NN", "NOUN"),
        NNS: ("NNS", "NOUN"),
        NNP: ("NNP", "PROPN"),
        PRP: ("PRP", "PRON"),
        CD: ("CD", "NUM"),
        EX: ("EX", "PRON"),
        VB: ("VB", "VERB"),
        VBP: ("VBP", "VERB"),
        VBZ: ("VBZ", "VERB"),
        VBD: ("VBD", "VERB"),
        VBN: ("VBN", "VERB"),
        VBG: ("VBG", "VERB"),
        MD: ("MD", "AUX"),
        JJ: ("JJ", "ADJ"),
        JJR: ("JJR", "ADJ"),
        JJS: ("JJS", "ADJ"),
        RB: ("RB", "ADV"),
        RP: ("RP", "ADP"),
        DT: ("DT", "DET"),
        PRP_POSSESSIVE: ("PRP$", "PRON"),
        POS: ("POS", "PART"),
        IN: ("IN", "ADP"),
        TO: ("TO", "PART"),
        CC: ("CC", "CCONJ"),
        WDT: ("WDT", "PRON"),
        WP: ("WP", "PRON"),
        WP_POSSESSIVE: ("WP$", "PRON"),
        WRB: ("WRB", "ADV"),
        UH: ("UH", "INTJ"),
        SYM: ("SYM", "SYM"),
        CURRENCY: ("$", "SYM"),
        COMMA: (",", "PUNCT"),
        PERIOD: (".", "PUNCT"),
        COLON: (":", "PUNCT"),
        QUOTE: ("''", "PUNCT"),
        LEFT_BRACKET: ("-LRB-", "PUNCT"),
        RIGHT_BRACKET: ("-RRB-", "PUNCT"),
        HYPH: ("HYPH", "PUNCT"),
    }
)
"""The Penn name and the Universal name of each tag."""

PENN_TAGS = frozendict(
    {penn_name: tag for tag, (penn_name, _) in TAG_NAMES.items()}
    | {"NNPS": NNP, "FW": NN, "RBR": RB, "RBS": RB, "PDT": DT, "AFX": JJ, "ADD": NNP}
    | {"``": QUOTE, '"': QUOTE, "(": LEFT_BRACKET, ")": RIGHT_BRACKET}
)
"""The tag for each Penn name, including the names that the tagger does not emit."""
