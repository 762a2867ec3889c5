"""The regular expressions of the built-in tokenizers.

Python and TensorFlow run the same ones, so they keep to the syntax that the `regex` package and RE2 share: no
lookaround, and characters written as themselves. Stored vocabularies depend on them: to change what one
matches, add a version to `Tokenizer`.
"""

import unicodedata

# What `str.split` splits on, and NUL; all but the plain space, which they are replaced with.
OTHER_SPACES = "[\\x00\\t-\\r\\x1c-\\x1f\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]"

# Typography that must not make a new word, as (pattern, replacement).
FOLDS = (
    (f"{OTHER_SPACES}|[\\p{{Cc}}\u200b]", " "),
    ("[\xad\u061c\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]", ""),  # soft hyphen, bidi marks, BOM
    ("[\u2018\u2019\u02bc]", "'"),
    *((ligature, unicodedata.normalize("NFKC", ligature)) for ligature in "ﬀﬁﬂﬃﬄﬅﬆ"),
)
DOTTED_I = ("İ|[Ii]\u0307", "i")  # Unicode lowers İ to an i with a second dot

# The zero-width joiners are part of a word's spelling in Persian and the Indic scripts.
_LETTERS = "(?:\\p{Nd}(?:[.,]\\p{Nd})+|[\\p{L}\\p{M}\\p{N}_\u200c\u200d])+"
_WORD = f"{_LETTERS}(?:'{_LETTERS})*"

_TONES = "[\\p{M}\U0001f3fb-\U0001f3ff]*"
TOKEN_1 = f"{_WORD}|[^ ]{_TONES}(?:\u200d\\p{{So}}{_TONES})*"

# A country's flag is two regional indicators; a region's is a black flag and invisible tags.
_MODIFIERS = "[\\p{M}\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]*"
_JOINED = f"(?:\u200d[\\p{{So}}\u2194\u2195\U0001f900-\U0001faff]{_MODIFIERS})*"
TOKEN = f"{_WORD}|(?:[\U0001f1e6-\U0001f1ff]{{2}}|[^ ]){_MODIFIERS}{_JOINED}"

# French, Catalan and Italian words that lose their last vowel before another. In `aujourd'hui`, `o'clock` and
# `all's` nothing is elided.
_ELIDED = "c d j l m n s t qu jusqu lorsqu puisqu quoiqu un all dall dell nell sull coll quell quest"
ELIDED = "|".join("".join(f"[{c}{c.upper()}]" for c in word) for word in _ELIDED.split())
VOWEL = "[aeiouyhàâäæéèêëíìîïóòôöœúùûüAEIOUYHÀÂÄÆÉÈÊËÍÌÎÏÓÒÔÖŒÚÙÛÜ]"
ELISION = (f"((?:^| )(?:{ELIDED})')({VOWEL})", r"\1 \2")  # applied to tokens with spaces between them

PUNCTUATION = r"[\p{P}\p{Sc}\p{Sk}\p{Sm}]+"

# Repeats are bounded where Python would otherwise take quadratic time.
_HOST = r"(?:[A-Za-z0-9-]{1,40}\.){1,5}"
_BRACKETED = r"\([^ ()]*\)"
_PATH = f"""(?:[^ <>"()]|{_BRACKETED})*(?:[\\p{{L}}\\p{{M}}\\p{{N}}/=_#&%~+-]|{_BRACKETED})"""
_SOCIAL = (
    f"(?:[A-Za-z]{{3,5}}://|[Ww]{{3}}\\.){_PATH}",
    f"[A-Za-z0-9][A-Za-z0-9._+-]{{0,40}}@{_HOST}[A-Za-z]{{2,}}",
    f"[A-Za-z0-9]{_HOST}(?:[a-z]{{2,4}}/{_PATH}|(?:com|org|net|edu|gov|io)\\b)|t\\.co/{_PATH}",
    "[#@][\\p{L}\\p{N}_][\\p{L}\\p{M}\\p{N}_\u200c\u200d]*|\\$[A-Za-z]{1,6}\\b",
    r">?[:;=]['^-]?(?:\)+|\(+|[\]\[/\\|*]|[DdPpOo]\b)|\(-?[:;]|</?3+\b|\^[_.-]*\^|[->;*]_+[-<;*]",
)
SOCIAL_TOKEN = "|".join([*_SOCIAL, TOKEN])

# Besides Chinese, Japanese and Korean, the other scripts that are written without spaces.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
CHARACTER = (f"([{_UNSPACED}ーｰ〆][\\p{{M}}ﾞﾟ]*)", r" \1 ")
