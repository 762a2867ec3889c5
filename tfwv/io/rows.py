"""The rows of a CSV or TSV file, with no row lost to a stray quote."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator

from tfwv.errors import InputError

MAX_LINE_LENGTH = 100_000_000
MAX_QUOTED_LINES, MAX_QUOTED_LENGTH = 1_000_000, 30_000_000


class RowReader:
    """A strict reader of blocks of whole lines.

    Attributes:
        line: The number of lines that have been read.
    """

    def __init__(self, blocks: Iterable[str], name: str, delimiter: str, width: int, padded: bool) -> None:
        # Files that were joined end to end each bring their byte order mark.
        blocks = (block.removeprefix("\ufeff").replace("\n\ufeff", "\n") for block in blocks)
        if delimiter == "::":
            blocks, delimiter = (block.replace("::", "\t") for block in blocks), "\t"
        self.blocks, self.line, self.delimiter = iter(blocks), 0, delimiter
        self._name, self._width, self._padded = name, width, padded
        self._waiting: deque[str] = deque()
        self._record: list[str] = []
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))

    def read(self, block: str) -> Iterator[tuple[int, list[str]]]:
        """Yields each row's line number and cells. Takes more of `blocks` while a quote is open."""
        self._add(block)
        waiting, record, reader = self._waiting, self._record, self._reader()
        while waiting:
            record.clear()
            try:
                row = next(reader)
                if len(record) > 1 and self._are_rows(record):
                    raise csv.Error(f"it would make one cell of {len(record):,} rows")
            except csv.Error as error:
                if self.delimiter in ",;":
                    raise self._misplaced(str(error)) from None
                # These files may have no quoting at all, so that the quote is a character like any other.
                waiting.extendleft(reversed(record[1:]))
                del record[1:]
                row, reader = record[0][:-1].split(self.delimiter), self._reader()
            if len(row) != self._width and len(record) == 1 and '"' in record[0]:
                row = self._reread(record[0]) or row
            yield self.line + 1, list(map(str.strip, row)) if self._padded else row
            self.line += len(record)

    def _add(self, block: str) -> None:
        lines = block.split("\n")[:-1]
        if self.delimiter == " ":
            lines = [" ".join(line.split()) for line in lines]
        self._waiting += [line + "\n" for line in lines]

    def _reader(self) -> Iterator[list[str]]:
        return csv.reader(self._lines(), delimiter=self.delimiter, skipinitialspace=self._padded, strict=True)

    def _lines(self) -> Iterator[str]:
        waiting, record = self._waiting, self._record
        while True:
            if not waiting:
                if len(record) > MAX_QUOTED_LINES or sum(map(len, record)) > MAX_QUOTED_LENGTH:
                    if self._are_rows(record):
                        return
                    raise self._misplaced(f"it is still open {len(record):,} lines later, past the limit")
                self._add(next(self.blocks, ""))
                if not waiting:
                    return
            record.append(waiting.popleft())
            yield record[-1]

    def _are_rows(self, lines: list[str]) -> bool:
        """Whether the lines of one record are more likely rows, the first of which has a stray quote."""
        in_prose = self.delimiter in ",; "  # where commas have spaces after them
        if self._width < 2 or (in_prose and len(lines) < 4):
            return False
        mark = re.compile(self.delimiter + "(?! )" if in_prose else re.escape(self.delimiter))
        full = [
            len(mark.findall(line.strip("\t"))) == self._width - 1 for line in lines[:1000] if line != "\n"
        ]
        return full[0] and sum(full) > (0.9 if in_prose else 0.5) * len(full)

    def _reread(self, line: str) -> list[str] | None:
        """A row of the right width, if quotes after a space open a cell, or if no quote does."""
        after_spaces = next(csv.reader([line], delimiter=self.delimiter, skipinitialspace=True))
        plain = line[:-1].split(self.delimiter) if self.delimiter not in ",;" else []
        return next((row for row in (after_spaces, plain) if len(row) == self._width), None)

    def _misplaced(self, reason: str) -> InputError:
        return InputError(
            f"'{self._name}', line {self.line + 1:,}, has a misplaced quote: {reason}. "
            'Put quotes around that cell, and write "" for each quote in it.'
        )
