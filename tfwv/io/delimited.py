"""The rows of a CSV or TSV file, as people and spreadsheets save them."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from tfwv.errors import InputError
from tfwv.io.headers import ONE_COLUMN, Layout

MAX_LINE_LENGTH = 100_000_000
MAX_QUOTED_LINES, MAX_QUOTED_LENGTH = 1_000_000, 30_000_000

_NO_NUMBER = ("", "NA", "N/A", "#N/A", "NaN", "nan", "NULL", "null", "None", "<NA>", "\\N")


class Rows:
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
            yield self.line + 1, [cell.strip() for cell in row] if self._padded else row
            self.line += len(record)

    def _add(self, block: str) -> None:
        lines = block.split("\n")[:-1]
        self._waiting += (" ".join(x.split()) + "\n" if self.delimiter == " " else x + "\n" for x in lines)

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


def delimited_columns(
    blocks: Iterable[str], name: str, layout: Layout, places: list[int]
) -> Iterator[list[pa.Array]]:
    """Yields the cells of the columns at `places`, from blocks that begin with the first row."""
    seen = [
        [row[place] for row in layout.sample if len(row) > place and row[place] not in _NO_NUMBER]
        for place in places
    ]
    for columns in _columns(blocks, name, layout, places):
        yield list(map(_as_meant, columns, seen))


def _as_meant(cells: pa.Array, sample: list[str]) -> pa.Array:
    """Among whole numbers `NA` is no value, and pandas writes them all as `17.0` if one is missing."""
    if not sample or not all(re.fullmatch(r"-?\d+(\.0)?", cell) for cell in sample):
        return cells
    if all(cell.endswith(".0") for cell in sample):
        cells = pc.if_else(pc.ends_with(cells, ".0"), pc.utf8_slice_codeunits(cells, 0, -2), cells)
    missing = pc.is_in(cells, pa.array(_NO_NUMBER, cells.type))
    return pc.if_else(missing, None, cells) if missing.true_count else cells


def _columns(blocks: Iterable[str], name: str, layout: Layout, places: list[int]) -> Iterator[list[pa.Array]]:
    rows = Rows(blocks, name, layout.delimiter, layout.width, layout.padded)
    rows.line, width = layout.start, layout.width
    for block in rows.blocks:
        if (table := _parse_plain(block, rows.delimiter, layout, places)) is not None:
            rows.line += block.count("\n")
            yield [table[str(place)].combine_chunks() for place in places]
            continue
        kept = []
        for line, row in rows.read(block):
            if len(row) != width:
                if any(map(str.strip, row[width:])):
                    raise InputError(
                        f"'{name}', line {line:,}, has {len(row)} fields and the table {width}. "
                        f"Put quotes around text that holds {layout.delimiter!r}."
                    )
                row = (row + [""] * width)[:width]
            if "".join(row).strip() and not _repeats_header(row, layout):
                kept.append(row)
        yield [pa.array([row[place] for row in kept], pa.large_string()) for place in places]


def _repeats_header(row: list[str], layout: Layout) -> bool:
    """Files that were joined end to end repeat their header."""
    header = layout.header
    return len(header) > 1 and header[-1] in row[-1] and [c.strip() for c in row] == header


def _parse_plain(block: str, delimiter: str, layout: Layout, places: list[int]) -> pa.Table | None:
    """Arrow's reading of a block, which is several times quicker, if it has nothing that needs care."""
    if delimiter == ONE_COLUMN or (layout.padded and (delimiter != " " or "  " in block or "\t" in block)):
        return None
    if layout.header and re.search(re.escape(layout.header[-1]) + f'"? *[{delimiter}]*\n', block):
        return None
    if f"\n{delimiter * (layout.width - 1)}\n" in f"\n{block}":  # a spreadsheet's empty row
        return None
    # Each quote opens a cell that closes on its line, or is inside a cell.
    quotes = rf'(?:[^"]++|(?<![^{delimiter}\n])"(?:[^"\n]++|"")*+"[{delimiter}\n]|(?<=[^{delimiter}\n])")*+'
    if '"' in block and not re.fullmatch(quotes, block):
        return None
    data, wanted = block.encode(), list(dict.fromkeys(map(str, places)))
    try:
        return pyarrow.csv.read_csv(
            pa.py_buffer(data),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(data) + 1, column_names=list(map(str, range(layout.width)))
            ),
            pyarrow.csv.ParseOptions(delimiter=delimiter),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                include_columns=wanted,
                column_types=dict.fromkeys(wanted, pa.large_string()),
            ),
        )
    except pa.ArrowInvalid:  # a row of another width
        return None
