"""The link-grammar library, through its C interface."""

import ctypes
import ctypes.util
import threading
from collections.abc import Sequence
from ctypes import c_bool, c_char_p, c_int, c_size_t, c_void_p
from functools import cache
from typing import Any

from nhg_core.annotation.trees import Tree, read_tree
from nhg_core.errors import InputError

_INSTALL = "run `make annotators`, or install the package link-grammar with apt or Homebrew"
_ONE_LINE = 3  # the style of a printed tree

# Work is bounded by counts, which are the same on every machine. The clock is a last resort.
OPTIONS = {
    "verbosity": 0,
    "spell_guess": 0,
    "repeatable_rand": 1,
    "linkage_limit": 1000,
    "max_null_count": 2,  # words that a parse may skip
    "short_length": 12,
    "max_parse_time": 5,  # seconds of processor time
}

_SIGNATURES: dict[str, tuple[Any, ...]] = {  # the result, then the arguments
    "lg_error_set_handler": (c_void_p, c_void_p, c_void_p),
    "dictionary_create_lang": (c_void_p, c_char_p),
    "dictionary_word_is_known": (c_bool, c_void_p, c_char_p),
    "parse_options_create": (c_void_p,),
    "sentence_create": (c_void_p, c_char_p, c_void_p),
    "sentence_parse": (c_int, c_void_p, c_void_p),
    "sentence_delete": (None, c_void_p),
    "linkage_create": (c_void_p, c_size_t, c_void_p, c_void_p),
    "linkage_delete": (None, c_void_p),
    "linkage_print_constituent_tree": (c_void_p, c_void_p, c_int),
    "linkage_free_constituent_tree_str": (None, c_void_p),
    **{f"parse_options_set_{name}": (None, c_void_p, c_int) for name in OPTIONS},
}
_SILENCE = ctypes.CFUNCTYPE(None, c_void_p, c_void_p)(lambda message, data: None)


class LinkGrammar:
    """The link-grammar parser with its English dictionary. Thread-safe."""

    def __init__(self, path: str) -> None:
        self._lock = threading.Lock()
        try:
            self._c = ctypes.CDLL(path)
            for name, (result, *arguments) in _SIGNATURES.items():
                function = getattr(self._c, name)
                function.restype, function.argtypes = result, arguments
        except (OSError, AttributeError) as error:
            raise InputError(f"link-grammar is unusable ({error}): {_INSTALL}") from None
        self._c.lg_error_set_handler(_SILENCE, None)
        self._dictionary = self._c.dictionary_create_lang(b"en")
        if not self._dictionary:
            raise InputError(f"trees need link-grammar's English dictionary: {_INSTALL}")
        self._options = self._c.parse_options_create()
        for name, value in OPTIONS.items():
            getattr(self._c, f"parse_options_set_{name}")(self._options, value)

    def knows(self, word: str) -> bool:
        """Whether the dictionary has this word."""
        with self._lock:
            return bool(self._c.dictionary_word_is_known(self._dictionary, word.encode()))

    def parses(self, words: Sequence[str], most: int) -> list[Tree]:
        """The cheapest trees that have one leaf for each word. They have no tags."""
        with self._lock:
            self._c.lg_error_set_handler(_SILENCE, None)  # each thread has its own handler
            sentence = self._c.sentence_create(" ".join(words).encode(), self._dictionary)
            try:
                count = self._c.sentence_parse(sentence, self._options)
                texts = [self._printed(index, sentence) for index in range(min(count, most))]
            finally:
                self._c.sentence_delete(sentence)
        trees = filter(None, map(read_tree, dict.fromkeys(texts)))
        return [tree for tree in trees if len(tree.positions()) == len(words)]

    def _printed(self, index: int, sentence: int) -> str:
        if not (linkage := self._c.linkage_create(index, sentence, self._options)):
            return ""
        text = ""
        if address := self._c.linkage_print_constituent_tree(linkage, _ONE_LINE):
            text = ctypes.string_at(address).decode(errors="replace")
            self._c.linkage_free_constituent_tree_str(address)
        self._c.linkage_delete(linkage)
        return text


@cache
def library_path() -> str:
    """Find the shared library. A missing one is an `InputError`."""
    if (path := ctypes.util.find_library("link-grammar")) is None:
        raise InputError(f"trees need the link-grammar parser: {_INSTALL}")
    return path


@cache
def link_grammar() -> LinkGrammar:
    """The process's one parser, which is loaded on first use."""
    return LinkGrammar(library_path())
