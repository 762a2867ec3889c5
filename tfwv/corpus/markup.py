"""Files whose markup must not become words."""

import html
import re
from collections.abc import Iterable, Iterator

from tfwv.errors import InputError
from tfwv.io.decoding import cut_at_lines
from tfwv.io.rows import MAX_LINE_LENGTH

_WIKIEXTRACTOR = re.compile(r'\s*<doc [^<>]*\bid="')
_DOC_TAG = re.compile(r"^[ \t]*(?:<doc [^\n]*>|</doc>)[ \t]*$", re.MULTILINE)
_CONLL = re.compile(
    r"\s*(?:#.*\n\s*)*[01](?:[-.]\d+)?(?:\t[^\t\n]*){2}\t[A-Za-z_](?:[^\t\n]*\t){3}[\d_]+(?:\t[^\t\n]*){3}\n"
)
_MEDIAWIKI = re.compile(r"\s*(?:<\?xml[^>]*>\s*)?<(?:mediawiki\b|page>\s*<title>)")
_XML = re.compile(r"\s*<(?:\?xml\b|!doctype\b|html\b)", re.IGNORECASE)


def without_markup(start: str, blocks: Iterable[str], name: str) -> Iterable[str] | None:
    """The text of wikiextractor's output or of CoNLL-U, and None for prose. `blocks` begin with `start`."""
    if _MEDIAWIKI.match(start):
        raise InputError(
            f"'{name}' is a MediaWiki XML dump, which is mostly markup. Extract its text with wikiextractor, "
            "and give the folder that it writes."
        )
    if _XML.match(start):
        raise InputError(f"'{name}' is HTML or XML, whose markup would become words. Extract its text first.")
    if _WIKIEXTRACTOR.match(start):
        return (
            html.unescape(_DOC_TAG.sub("", block)) for block in cut_at_lines(blocks, name, MAX_LINE_LENGTH)
        )
    if _CONLL.match(start):
        return _conll_text(cut_at_lines(blocks, name, MAX_LINE_LENGTH))
    return None


def _conll_text(blocks: Iterable[str]) -> Iterator[str]:
    """Each sentence as it was written: a range such as `4-5 don't` stands for the words inside it."""
    covered = 0
    for block in blocks:
        text = []
        for line in block.split("\n")[:-1]:
            number, *fields = line.split("\t")
            first, _, last = number.partition("-")
            if not line.strip():
                text.append("\n")
                covered = 0
            elif fields and first.isdecimal() and int(first) > covered:
                text.append(fields[0] + ("" if "SpaceAfter=No" in fields[-1] else " "))
                covered = int(last) if last.isdecimal() else 0
        yield "".join(text)
