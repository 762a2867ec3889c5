"""What a corpus takes from an older vocabulary, so that the same text gives the same words."""

from dataclasses import replace
from typing import Any

from tfwv.errors import InputError
from tfwv.text import RESERVED, START, Phrases, Tokenizer, Vocabulary


def is_word_list(vocabulary: Vocabulary) -> bool:
    """Whether it was never counted on text, as with the words of a vector file, and so has no history."""
    counts = vocabulary.counts
    return not vocabulary.phrases and not counts[:RESERVED].any() and bool((counts[RESERVED:] == 1).all())


def markers_of(vocabulary: Vocabulary | None) -> bool | None:
    return None if vocabulary is None or is_word_list(vocabulary) else bool(vocabulary.counts[START])


def chosen_tokenizer(
    default: Tokenizer, tokenizer: Any, keep_case: bool | None, pattern: str | None
) -> Tokenizer:
    """`default`, as changed by the `tokenizer=`, `keep_case=` and `token_pattern=` that were given."""
    if not isinstance(tokenizer, Tokenizer):
        kind = tokenizer if isinstance(tokenizer, str | None) else "custom"
        if pattern is not None:
            tokenizer = Tokenizer(kind or "unicode", default.keep_case, pattern)
        else:
            tokenizer = default if kind in (None, default.kind) else Tokenizer(kind, default.keep_case)
    given: dict[str, Any] = {"keep_case": keep_case, "token_pattern": pattern}
    return replace(tokenizer, **{name: value for name, value in given.items() if value is not None})


def check_tokenizer(made: Tokenizer, asked: Tokenizer) -> None:
    """Refuses a tokenizer that differs but for the version of its rules, which is inherited."""
    if {made.kind, asked.kind} != {"given", "whitespace"}:  # these read text alike
        for option, field in (("token_pattern",) * 2, ("tokenizer", "kind"), ("keep_case",) * 2):
            if getattr(made, field) != getattr(asked, field):
                raise conflict(option, getattr(made, field), getattr(asked, field))


def check_phrases(made: Phrases | None, asked: Any) -> None:
    if isinstance(asked, Phrases):
        agrees = asked == (made or Phrases([]))
    else:
        agrees = asked is None or (made is not None if asked else not made)
    if not agrees:
        raise conflict("phrases", made or False, asked)


def conflict(option: str, made: object, asked: object) -> InputError:
    return InputError(
        f"The vocabulary was made with {option}={made!r}, and text must be read as it was then. "
        f"Leave out {option}. Received: {asked!r}"
    )
