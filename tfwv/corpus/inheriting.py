"""What a corpus takes from an older vocabulary, so that the same text gives the same words."""

from dataclasses import replace
from typing import Any

from tfwv.errors import InputError
from tfwv.text import START, Phrases, Tokenizer, Vocabulary


def has_markers(vocabulary: Vocabulary) -> bool:
    return bool(vocabulary.counts[START])


def chosen_tokenizer(default: Tokenizer, tokenizer: Any, keep_case: bool | None) -> Tokenizer:
    """`default`, as changed by the `tokenizer=` and `keep_case=` that were given."""
    if not isinstance(tokenizer, Tokenizer):
        kind = tokenizer if isinstance(tokenizer, str | None) else "custom"
        tokenizer = default if kind in (None, default.kind) else Tokenizer(kind, default.keep_case)
    return tokenizer if keep_case is None else replace(tokenizer, keep_case=keep_case)


def check_inherited(old: Vocabulary, tokenizer: Any, keep_case: bool | None, phrases: Any) -> None:
    """Refuses the options that contradict how `old` was made. None contradicts nothing."""
    made, asked = old.tokenizer, chosen_tokenizer(old.tokenizer, tokenizer, keep_case)
    if {made.kind, asked.kind} != {"given", "whitespace"}:  # these read text alike
        for option, field in (("tokenizer", "kind"), ("token_pattern",) * 2, ("keep_case",) * 2):
            if getattr(made, field) != getattr(asked, field):
                raise conflict(option, getattr(made, field), getattr(asked, field))
    if isinstance(phrases, Phrases):
        agrees = phrases == (old.phrases or Phrases([]))
    else:
        agrees = phrases is None or (old.phrases is not None if phrases else not old.phrases)
    if not agrees:
        raise conflict("phrases", old.phrases or False, phrases)


def conflict(option: str, made: object, asked: object) -> InputError:
    return InputError(
        f"The vocabulary was made with {option}={made!r}, and text must be read as it was then. "
        f"Leave out {option}. Received: {asked!r}"
    )
