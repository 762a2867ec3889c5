"""Our tokenizers as a Hugging Face `tokenizer.json`, whose patterns Oniguruma runs."""

import re
import warnings
from typing import Any

from tfwv.text import Tokenizer, patterns
from tfwv.text.phrases import DELIMITER
from tfwv.vectors.table import VectorTable

Step = dict[str, Any]

#: How many of the commonest words of a cased file are also found as "Word" and as "WORD".
CASED_WORDS = 50_000
# Hugging Face lowers each character alone, where Python gives a sigma at the end of a word its own form.
_FINAL_SIGMA = r"(?<=\p{Cased}|\p{Cased}\p{Case_Ignorable})Σ(?!\p{Case_Ignorable}*\p{Cased})"
_VOWEL = "a\ufdd0"  # with a noncharacter, so that it can be taken away again


def tokenizer_json(table: VectorTable) -> tuple[dict[str, Any], list[int]]:
    """The file's contents, and the row of `table` for each token id (-1 for unknown words).

    Warns of whatever `table.embed_texts` does that the file cannot.
    """
    tokenizer, rows = table.vocabulary.tokenizer, {word: row for row, word in enumerate(table.words)}
    if table.lower_case_fallback and all(word == word.lower() for word in rows):
        tokenizer = tokenizer.lowering()
    elif table.lower_case_fallback:
        _warn(f"finds only the commonest {CASED_WORDS:,} words in another case, and only as 'Word' or 'WORD'")
        for word in table.words[:CASED_WORDS]:
            for cased in (word.capitalize(), word.upper()):
                if (row := table.find(cased)) is not None:
                    rows.setdefault(cased, row)
    if table.subwords:
        _warn("leaves unknown words out of a text, since it cannot hash their subwords")
    phrases = _phrases(table, tokenizer, rows)
    rows |= phrases
    unknown = "[UNK]"
    while unknown in rows:
        unknown = f"[{unknown}]"
    ids = {token: id for id, token in enumerate([unknown, *rows])}

    normalizers, splits = _normalizers(tokenizer), _splits(tokenizer)
    if phrases:  # added tokens are sought in the normalized text, which must then show where tokens end
        normalizers, splits = normalizers + _marks(tokenizer), [_split(r"[ \n]", "Removed")]
    flags = {"single_word": False, "lstrip": False, "rstrip": False, "normalized": True, "special": False}
    contents = {
        "version": "1.0",
        "added_tokens": [{"id": ids[phrase], "content": phrase, **flags} for phrase in phrases],
        "normalizer": {"type": "Sequence", "normalizers": normalizers},
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": splits},
        "model": {"type": "WordLevel", "vocab": ids, "unk_token": unknown},
    }
    return contents, [-1, *rows.values()]


def _warn(difference: str) -> None:
    warnings.warn(f"Unlike tfwv, this Model2Vec folder {difference}.", stacklevel=6)


def _phrases(table: VectorTable, tokenizer: Tokenizer, rows: dict[str, int]) -> dict[str, int]:
    """A text that is cut into the two tokens of each phrase, and its row, or -1 for an unknown word."""
    if not table.vocabulary.phrases:
        return {}
    if tokenizer.pattern:
        _warn("does not join phrases, which it cannot do after a token pattern")
        return {}
    phrases = {}
    for first, second in table.vocabulary.phrases.pairs:
        text = (
            first + " " * (not _is_elided(first, tokenizer)) + second + _VOWEL * _is_elided(second, tokenizer)
        )
        if tokenizer.tokenize(text) in ([first, second], [first, second, *_VOWEL]) and text not in rows:
            phrases[text] = rows.get(first + DELIMITER + second, -1)
    return phrases


def _is_elided(token: str, tokenizer: Tokenizer) -> bool:
    """Whether `token` is one only before a vowel, as l' is."""
    return token.endswith("'") and tokenizer.tokenize(token) != [token]


def _replace(pattern: str, content: str) -> Step:
    return {"type": "Replace", "pattern": {"Regex": pattern}, "content": content}


def _split(pattern: str, behavior: str, invert: bool = False) -> Step:
    return {"type": "Split", "pattern": {"Regex": pattern}, "behavior": behavior, "invert": invert}


def _token(tokenizer: Tokenizer) -> str:
    if pattern := tokenizer.pattern:
        letter = (pattern.words or "+")[:-1]
        boundary = f"(?:(?<={letter})(?!{letter})|(?<!{letter})(?={letter}))"
        return re.sub(r"(\{\d+\})\?", r"\1", pattern.for_re2).replace(
            "(?m:^|$)", boundary
        )  # {2}? is optional
    return tokenizer.token.replace(r"\b", "(?![0-9A-Za-z_])") if tokenizer.normalizes else "[^ ]+"


def _normalizers(tokenizer: Tokenizer) -> list[Step]:
    if not tokenizer.normalizes:
        return [_replace(patterns.OTHER_SPACES, " ")]
    steps = [_replace(pattern, replacement) for pattern, replacement in tokenizer.folds]
    if not tokenizer.keep_case:
        steps += [_replace(_FINAL_SIGMA, "ς"), {"type": "Lowercase"}]
    return [*steps, {"type": "NFC"}]


def _splits(tokenizer: Tokenizer) -> list[Step]:
    if tokenizer.pattern:
        return [_split(_token(tokenizer), "Removed", invert=True), _split(r"\A +| +\z", "Removed")]
    steps = [_split(patterns.CHARACTER[0], "Isolated")] if tokenizer.kind == "cjk" else []
    steps.append(_split(_token(tokenizer), "Removed", invert=True))
    if tokenizer.version > 1:
        steps.append(_split(rf"\A(?:{patterns.ELIDED})'(?={patterns.VOWEL})", "Isolated"))
    return steps


def _marks(tokenizer: Tokenizer) -> list[Step]:
    """`_splits` as replacements, which put a space before each token and a line feed after it."""
    steps = []
    if tokenizer.kind == "cjk":
        steps += [_replace(rf"{patterns.CHARACTER[0]}\K", " "), _replace(f"(?={patterns.CHARACTER[0]})", " ")]
    steps += [_replace(rf"(?:{_token(tokenizer)})\K", "\n"), _replace(" ", "")]
    if tokenizer.version > 1:
        steps.append(_replace(rf"(?<![^\n])(?:{patterns.ELIDED})'\K(?={patterns.VOWEL})", "\n"))
        steps.append(_replace("\n".join(_VOWEL) + "\n", ""))
    return [*steps, _replace(r"(?<![^\n])(?=[^\n])", " ")]
