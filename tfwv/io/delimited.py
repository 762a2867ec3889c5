"""The columns of a CSV or TSV file, as people and spreadsheets save them."""

import re
from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from tfwv.errors import InputError
from tfwv.io.arrays import null_where, string_array
from tfwv.io.headers import ONE_COLUMN, Layout
from tfwv.io.rows import RowReader

_NO_NUMBER = ("", "NA", "N/A", "#N/A", "NaN", "nan", "NULL", "null", "None", "<NA>", "\\N")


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
    return null_where(cells, _NO_NUMBER)


def _columns(blocks: Iterable[str], name: str, layout: Layout, places: list[int]) -> Iterator[list[pa.Array]]:
    rows = RowReader(blocks, name, layout.delimiter, layout.width, layout.padded)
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
        yield [string_array(row[place] for row in kept) for place in places]


def _repeats_header(row: list[str], layout: Layout) -> bool:
    """Files that were joined end to end repeat their header."""
    header = layout.header
    return len(header) > 1 and header[-1] in row[-1] and [c.strip() for c in row] == header


def _parse_plain(block: str, delimiter: str, layout: Layout, places: list[int]) -> pa.Table | None:
    """Arrow's reading of a block, which is several times quicker, if it has nothing that needs care."""
    if delimiter == ONE_COLUMN or (layout.padded and (delimiter != " " or "  " in block or "\t" in block)):
        return None
    lines = "\n" + block
    if layout.header and re.search(f'\n"?{re.escape(layout.header[0])}"? *{re.escape(delimiter)}', lines):
        return None
    if f"\n{delimiter * (layout.width - 1)}\n" in lines:  # a spreadsheet's empty row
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
