"""A user's regular expression for tokens, made to mean the same in Python and in TensorFlow's RE2."""

import sys
from functools import cache, cached_property

import numpy as np
import regex

from tfwv.errors import InputError

MAX_REPEAT = 100

_FLAGS = regex.compile(r"(?:\(\?[aiusmx]+\))*")
_COMMENT = r"(?P<comment>\s+|\#.*)|"
_PART = (
    r"(?P<repeat>(?:[*+?]|\{(?:\d+,?\d*|,\d*)\})\??)"
    r"|(?P<group>\((?:\?:|\?P?<\w+>|(?![?*])))"
    r"|(?P<joint>[|)])"
    r"|(?P<boundary>\\b)"
    r"|(?P<character>\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]])*\]"
    r"|\\(?:[pPN]\{[^}]*\}|[pP]\w|x\w{2}|u\w{4}|U\w{8}|[dDsSwWtnrfv]|[^0-9A-Za-z])"
    r"|(?!\{[\d<=]*[eids][\d<=,eids]*\})[^\\(^$])"
)


class TokenPattern:
    """A pattern whose matches are the tokens of normalized text, which holds no control character.

    Raises:
        InputError: If RE2, which runs in linear time, has no equivalent of `pattern`.
    """

    def __init__(self, pattern: str) -> None:
        try:
            self._compiled = regex.compile(pattern)
        except (regex.error, TypeError) as error:
            raise InputError(f"token_pattern is not a regular expression ({error}): {pattern!r}") from error
        if any(not match[0] for text in ("", "a 1") for match in self._compiled.finditer(text)):
            raise InputError(
                f"token_pattern must not match an empty string: use + for *. Received: {pattern}"
            )
        self._flags = _FLAGS.findall(pattern)[0]
        self._parts = _parse(pattern, len(self._flags), verbose="x" in self._flags)

    def findall(self, text: str) -> list[str]:
        """The whole matches in `text`, without spaces at their ends."""
        return [token for match in self._compiled.finditer(text) if (token := match[0].strip(" "))]

    @cached_property
    def spans_spaces(self) -> bool:
        """Whether a match can hold a space."""
        return any(kind == "character" and regex.match(self._flags + part, " ") for kind, part in self._parts)

    @cached_property
    def words(self) -> str | None:
        """If the pattern has a `\\b`, the RE2 pattern of the runs at whose ends it holds."""
        return _listed(self._flags + r"\w") + "+" if ("boundary", r"\b") in self._parts else None

    @cached_property
    def for_re2(self) -> str:
        """The pattern for text in which each of `words` stands between newlines.

        RE2's own `\\w`, `\\d` and `\\b` know only ASCII. So each class is written out, and the end of a line
        stands for a boundary.
        """

        def translated(kind: str, part: str) -> str:
            if kind == "character":
                listed = _listed(self._flags + part)
                return f"(?:\\n?{listed})" if self.words else listed
            return {"group": "(?:", "boundary": "(?m:^|$)"}.get(kind, part.replace("{,", "{0,"))

        return "".join(translated(*part) for part in self._parts)


def _parse(pattern: str, start: int, verbose: bool) -> list[tuple[str, str]]:
    """The kind and the text of each part of a valid pattern."""
    parts: list[tuple[str, str]] = []
    while start < len(pattern):
        match = regex.match(_COMMENT * verbose + _PART, pattern, pos=start)
        if match is None or (match.lastgroup == "repeat" and parts[-1][0] in ("repeat", "boundary")):
            raise InputError(
                "token_pattern runs in TensorFlow too, so it can have no ^, $, lookaround, backreferences, "
                f"possessive repeats, or flags after its start. Received: {pattern[start:][:12]} in {pattern}"
            )
        if match.lastgroup == "repeat" and any(int(n) > MAX_REPEAT for n in regex.findall(r"\d+", match[0])):
            raise InputError(f"token_pattern may count repeats up to {MAX_REPEAT}. Received: {match[0]}")
        if match.lastgroup != "comment":
            parts.append((str(match.lastgroup), match[0]))
        start = match.end()
    return parts


@cache
def _listed(character: str) -> str:
    """A class that lists the code points which Python matches with `character`, but for controls."""
    code_points = np.arange(sys.maxunicode + 1, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")
    runs = regex.finditer(character + "+", code_points, pos=ord(" "))
    ranges = "".join(f"\\x{{{run.start():x}}}-\\x{{{run.end() - 1:x}}}" for run in runs)
    return f"[{ranges}]" if ranges else r"[^\x00-\x{10ffff}]"
