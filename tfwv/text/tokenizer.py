"""The stored specification of how text is cut into tokens, and its plain-Python implementation.

`tfwv.nn.text.tokenize` takes the same steps as TensorFlow ops.
"""

import unicodedata
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, Self

import regex

from tfwv.checks import check_choice, check_whole
from tfwv.errors import InputError
from tfwv.text import patterns
from tfwv.text.patterns import OTHER_SPACES as OTHER_SPACES
from tfwv.text.token_pattern import TokenPattern

NAMES = ("unicode", "social", "cjk", "whitespace")  # the kinds that a user can ask for
VERSION = 2


@cache
def _compiled(pattern: str) -> regex.Pattern[str]:
    """The built-in patterns have `\\b` only after an ASCII letter or digit, and mean RE2's by it."""
    return regex.compile(pattern.replace(r"\b", "(?![0-9A-Za-z_])"))


@dataclass(frozen=True)
class Tokenizer:
    """How a vocabulary's text was cut into tokens.

    Args:
        kind: One of
            `"unicode"`: NFC, lower case, typography folded, punctuation and elided words (`l'`) split off;
            `"social"`: the same, with hashtags, mentions, URLs, addresses and emoticons whole;
            `"cjk"`: the same, with a token for each character of a script that is written without spaces;
            `"pattern"`: normalized likewise, and cut by `token_pattern`, which sets this kind;
            `"whitespace"`: split at Unicode spaces, and otherwise untouched;
            `"given"`: the tokens came ready-made;
            `"custom"`: a tensorflow-text tokenizer made them, which is not stored.
            The last two read later text as tokens with spaces between them.
        keep_case: Whether the first four kinds keep case. The others always do.
        token_pattern: A regular expression whose matches in the normalized text are the tokens. It has
            Python's syntax, less `^`, `$`, lookaround and backreferences.
        version: Of the rules. Version 1 keeps `l'homme` whole, splits flags, and lowers `İ` with its dot.

    >>> Tokenizer().tokenize("Don’t pay l'homme 3.14!")
    ["don't", 'pay', "l'", 'homme', '3.14', '!']
    >>> Tokenizer("social").tokenize("@Ann #NLP :-)")
    ['@ann', '#nlp', ':-)']
    >>> Tokenizer(token_pattern=r"\\w[\\w+#-]*").tokenize("C++, state-of-the-art")
    ['c++', 'state-of-the-art']
    """

    kind: str = "unicode"
    keep_case: bool = False
    token_pattern: str | None = None
    version: int = VERSION

    def __post_init__(self) -> None:
        if self.pattern:
            if self.kind not in ("unicode", "pattern"):
                raise InputError(f"token_pattern replaces the {self.kind} tokenizer: give only one of them.")
            object.__setattr__(self, "kind", "pattern")
        elif self.kind not in ("given", "custom"):
            check_choice("tokenizer", self.kind, NAMES)
        check_whole("The tokenizer's version", self.version, most=VERSION)
        if not self.normalizes:  # these kinds have only ever had one set of rules
            object.__setattr__(self, "keep_case", True)
            object.__setattr__(self, "version", 1)

    @cached_property
    def normalizes(self) -> bool:
        """Whether tokens may be spelled otherwise than in the text."""
        return self.kind in ("unicode", "social", "cjk", "pattern")

    @cached_property
    def pattern(self) -> TokenPattern | None:
        """`token_pattern`, checked and compiled."""
        return None if self.token_pattern is None else TokenPattern(self.token_pattern)

    @property
    def spans_spaces(self) -> bool:
        """Whether a token can hold a space, so that text cannot be split at spaces first."""
        return self.pattern is not None and self.pattern.spans_spaces

    @cached_property
    def folds(self) -> tuple[tuple[str, str], ...]:
        """The patterns that normalizing replaces, and with what."""
        return patterns.FOLDS if self.keep_case or self.version == 1 else (*patterns.FOLDS, patterns.DOTTED_I)

    @cached_property
    def any_fold(self) -> str:
        return "|".join(pattern for pattern, _ in self.folds)

    @cached_property
    def token(self) -> str:
        """The pattern of a token of a built-in kind that normalizes."""
        if self.kind == "social":
            return patterns.SOCIAL_TOKEN
        return patterns.TOKEN_1 if self.version == 1 else patterns.TOKEN

    def lowering(self) -> "Tokenizer":
        """A tokenizer that normalizes as this one does, and lowers too."""
        return replace(self, keep_case=False) if self.normalizes else Tokenizer()

    def normalize(self, word: str) -> str:
        """Spells `word` as the vocabulary would, without splitting it."""
        if not self.normalizes:
            return word
        if word.isascii() and word.isprintable():
            return word if self.keep_case else word.lower()
        if _compiled(self.any_fold).search(word):
            for pattern, replacement in self.folds:
                word = _compiled(pattern).sub(replacement, word)
        # NFC comes last because lowering can leave a letter and a mark that compose.
        return unicodedata.normalize("NFC", word if self.keep_case else word.lower())

    def tokenize(self, text: str) -> list[str]:
        """Cuts `text` into normalized tokens."""
        if not self.normalizes:
            return text.replace("\0", " ").split()
        text = self.normalize(text)
        if self.pattern:
            return self.pattern.findall(text)
        if self.kind == "cjk":
            text = _compiled(patterns.CHARACTER[0]).sub(patterns.CHARACTER[1], text)
        tokens = _compiled(self.token).findall(text)
        if self.version > 1 and "'" in text:
            return _compiled(patterns.ELISION[0]).sub(patterns.ELISION[1], " ".join(tokens)).split(" ")
        return tokens

    def is_punctuation(self, token: str) -> bool:
        """Whether `token` is a mark that was split off. Unlike an unknown word, its spelling says nothing."""
        return (
            self.normalizes and not token.isalnum() and bool(_compiled(patterns.PUNCTUATION).fullmatch(token))
        )

    def get_config(self) -> dict[str, Any]:
        config = {"kind": self.kind, "keep_case": self.keep_case}
        if self.token_pattern is not None:
            config["token_pattern"] = self.token_pattern
        return config if self.version == 1 else config | {"version": self.version}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**dict(config, version=config.get("version", 1)))
