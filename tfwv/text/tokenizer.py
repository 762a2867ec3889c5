"""The stored specification of how text is cut into tokens, and its plain-Python implementation.

`tfwv.nn.text.tokenize` runs the same patterns as TensorFlow ops, so they keep to the syntax that the `regex`
package and RE2 share: no lookaround, and characters written as themselves.
"""

import unicodedata
from dataclasses import asdict, dataclass
from typing import Any, Self

import regex

from tfwv.errors import InputError

KINDS = ("unicode", "whitespace", "given", "custom")

# What `str.split` splits on, and NUL; all but the plain space, which they are replaced with.
OTHER_SPACES = "[\\x00\\t-\\r\\x1c-\\x1f\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]"

# Typography that must not make a new word, as (pattern, replacement).
FOLDS = (
    (f"{OTHER_SPACES}|[\\p{{Cc}}\u200b]", " "),
    ("[\xad\u061c\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]", ""),  # soft hyphen, bidi marks, BOM
    ("[\u2018\u2019\u02bc]", "'"),
    *((ligature, unicodedata.normalize("NFKC", ligature)) for ligature in "ﬀﬁﬂﬃﬄﬅﬆ"),
)

# The zero-width joiners are part of a word's spelling in Persian and the Indic scripts.
_WORD = "(?:\\p{Nd}(?:[.,]\\p{Nd})+|[\\p{L}\\p{M}\\p{N}_\u200c\u200d])+"
_MODIFIERS = "[\\p{M}\U0001f3fb-\U0001f3ff]*"
_SYMBOL = f"[^ ]{_MODIFIERS}(?:\u200d\\p{{So}}{_MODIFIERS})*"
TOKEN = f"{_WORD}(?:'{_WORD})*|{_SYMBOL}"

_TOKEN = regex.compile(TOKEN)
_ANY_FOLD = regex.compile("|".join(pattern for pattern, _ in FOLDS))


@dataclass(frozen=True)
class Tokenizer:
    """How a vocabulary's text was cut into tokens.

    Args:
        kind: One of
            `"unicode"`: NFC, lower case, typography folded, punctuation split off;
            `"whitespace"`: split at Unicode spaces, and otherwise untouched;
            `"given"`: the tokens came ready-made;
            `"custom"`: a tensorflow-text tokenizer made them, which is not stored.
            The last two read later text as tokens with spaces between them.
        keep_case: Whether `"unicode"` keeps case. The other kinds always do.

    >>> Tokenizer().tokenize("Don’t pay 3.14!")
    ["don't", 'pay', '3.14', '!']
    """

    kind: str = "unicode"
    keep_case: bool = False

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise InputError(f"The tokenizer must be 'unicode' or 'whitespace'. Received: {self.kind!r}")
        if self.kind != "unicode":
            object.__setattr__(self, "keep_case", True)

    def normalize(self, word: str) -> str:
        """Spells `word` as the vocabulary would, without splitting it."""
        if self.kind != "unicode":
            return word
        if not (word.isascii() and word.isprintable()) and _ANY_FOLD.search(word):
            for pattern, replacement in FOLDS:
                word = regex.sub(pattern, replacement, word)
        # NFC comes last because lowering can leave a letter and a mark that compose.
        return unicodedata.normalize("NFC", word if self.keep_case else word.lower())

    def tokenize(self, text: str) -> list[str]:
        """Cuts `text` into normalized tokens."""
        if self.kind != "unicode":
            return text.replace("\0", " ").split()
        return _TOKEN.findall(self.normalize(text))

    def get_config(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**config)
