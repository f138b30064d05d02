"""What is known of a source beyond its words, and the tags in which it is written."""

from typing import NamedTuple


class Annotations(NamedTuple):
    """One source's annotations. Each is also a column of a corpus, and is empty until filled."""

    pos: str = ""  # a Penn Treebank tag for each token, joined by spaces
    ner: str = ""  # an entity type for each token, or O, likewise
    parse: str = ""  # a bracketed tree, whose leaves are the tokens
    amr: str = ""  # a graph in PENMAN notation


NO_ANNOTATIONS = Annotations()


# Models store the embeddings of tags by index, so neither list of tags may be reordered.

UNKNOWN_POS = "XX"
NO_ENTITY = "O"

# The Penn Treebank's tags, with the few that OntoNotes added.
POS_TAGS = (
    *(UNKNOWN_POS, "$", "''", ",", "-LRB-", "-RRB-", ".", ":", "``", "ADD", "AFX", "CC", "CD"),
    *("DT", "EX", "FW", "HYPH", "IN", "JJ", "JJR", "JJS", "LS", "MD", "NFP", "NN", "NNP", "NNPS"),
    *("NNS", "PDT", "POS", "PRP", "PRP$", "RB", "RBR", "RBS", "RP", "SYM", "TO", "UH", "VB", "VBD"),
    *("VBG", "VBN", "VBP", "VBZ", "WDT", "WP", "WP$", "WRB"),
)

# OntoNotes' types, as spaCy names them.
ENTITY_TYPES = (
    *(NO_ENTITY, "CARDINAL", "DATE", "EVENT", "FAC", "GPE", "LANGUAGE", "LAW", "LOC", "MONEY"),
    *("NORP", "ORDINAL", "ORG", "PERCENT", "PERSON", "PRODUCT", "QUANTITY", "TIME", "WORK_OF_ART"),
)

_POS = {tag: tag for tag in POS_TAGS} | {"#": "$"}  # the treebank's tag for the pound sign

# Each of Stanford's types, which Annotated Gigaword has, goes to the commonest that it covers.
_ENTITIES = {name: name for name in ENTITY_TYPES} | {
    "DURATION": "DATE",
    "LOCATION": "GPE",
    "MISC": "NORP",
    "NUMBER": "CARDINAL",
    "ORGANIZATION": "ORG",
    "SET": "DATE",
}


def known_pos(tag: str) -> str:
    """The member of POS_TAGS that stands for a tagger's tag."""
    return _POS.get(tag, UNKNOWN_POS)


def known_entity(name: str) -> str:
    """The member of ENTITY_TYPES that stands for one of spaCy's or Stanford's types."""
    return _ENTITIES.get(name, NO_ENTITY)
