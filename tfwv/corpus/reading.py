"""Files and tables as pieces of a corpus."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, TypedDict

from tfwv.corpus.corpus_builder import CorpusBuilder, CorpusOptions
from tfwv.corpus.markup import without_markup
from tfwv.corpus.pieces import Piece, column_pieces, session_pieces
from tfwv.corpus.refusals import no_column, no_sessions, refuse_log, refuse_table
from tfwv.errors import InputError
from tfwv.io.columns import Column, column_list
from tfwv.io.decoding import cut_at_spaces, decode
from tfwv.io.events import Log
from tfwv.io.opening import File, open_files
from tfwv.io.paths import StrPath, is_url, path_list, shown
from tfwv.io.sources import find_sources
from tfwv.io.table import Table
from tfwv.io.tables import is_table_file, open_table, read_table, table_of
from tfwv.io.times import Duration, Moment


class ReadingOptions(TypedDict, total=False):
    """The keywords that `Corpus.from_files` describes."""

    encoding: str | None
    exclude: StrPath | Iterable[StrPath]
    column: Column | Sequence[Column] | None
    group_by: Column | Sequence[Column] | None
    order_by: Column | None
    gap: Duration | None
    weight: Column | None
    split_at: Moment | None


class DataOptions(CorpusOptions, ReadingOptions, total=False):
    """The keywords of `Corpus.from_files` and `Corpus.from_data`."""


class Reading:
    """Reads prose, the text of tables, or the sessions of a log."""

    def __init__(
        self,
        encoding: str | None = None,
        exclude: Any = (),
        column: Any = None,
        group_by: Any = None,
        **log: Any,
    ) -> None:
        self._encoding, self._exclude = encoding, path_list(exclude or ())
        self.columns = column_list(column)
        self._meant_as_log = bool(column_list(group_by)) or any(value is not None for value in log.values())
        self.wants_table = bool(self.columns) or self._meant_as_log
        if self._meant_as_log and len(self.columns) > 1:
            raise InputError(f"A log has one --column, of items. Received: {self.columns}")
        groups = column_list(group_by)
        self.log = Log(self.column, groups, **log) if self.columns and groups else None
        self._may_be_log = len(self.columns) == 1

    @property
    def column(self) -> Any:
        return self.columns[0] if len(self.columns) == 1 else self.columns or None

    def files(self, paths: list[StrPath], builder: CorpusBuilder) -> Iterator[Piece]:
        if self.log:
            return self._sessions(self.log, paths, builder)
        files = open_files(find_sources(paths, self._exclude), builder.work_dir, builder.progress)
        return (piece for file in files for piece in self._file(file, builder))

    def table(self, data: Any, builder: CorpusBuilder) -> Iterator[Piece]:
        if self.log:
            return self._sessions(self.log, data, builder)
        return self._cells(table_of(data, self.columns), builder)

    def _sessions(self, log: Log, data: Any, builder: CorpusBuilder) -> Iterator[Piece]:
        batches = read_table(
            data,
            log.columns,
            raw=True,
            encoding=self._encoding,
            exclude=self._exclude,
            work_dir=builder.work_dir,
            progress=builder.progress,
        )
        return session_pieces(log.sessions(batches, builder.work_dir))

    def _file(self, file: File, builder: CorpusBuilder) -> Iterator[Piece]:
        if self.wants_table or is_table_file(file):
            return self._cells(open_table(file, self.columns, self._encoding), builder)
        rest = decode(file, self._encoding)
        blocks = chain([start := next(rest)], rest)
        if (text := without_markup(start, blocks, file.name)) is None:
            refuse_table(start, file.name)
        return cut_at_spaces(text or blocks, file.name)

    def _cells(self, table: Table | None, builder: CorpusBuilder) -> Iterator[Piece]:
        if table is None:
            return
        if self._meant_as_log:
            raise no_sessions(table, self.column, "A log needs --column and --group-by.")
        if not self.columns:
            raise no_column(table)
        for batch in table.batches(self.columns):
            if self._may_be_log:
                refuse_log(table, self.column, batch.column(0), builder.token_pattern or builder.tokenizer)
            self._may_be_log = False
            yield from column_pieces(batch, table.name)


def parted(options: DataOptions) -> tuple[Reading, CorpusBuilder]:
    rest: dict[str, Any] = dict(options)
    reading = Reading(**{name: rest.pop(name) for name in ReadingOptions.__annotations__ if name in rest})
    return reading, CorpusBuilder.of(rest, is_log=reading.log is not None)


def paths_or_data(data: Any, has_columns: bool) -> tuple[bool, Any]:
    """Whether `data` names files, and `data` again, since a generator has to be looked into."""
    if not isinstance(data, list | tuple | Iterator):
        return isinstance(data, str | os.PathLike), data
    first = list(islice(rest := iter(data), 20))
    data = chain(first, rest)
    if not first or not all(isinstance(x, str | os.PathLike) for x in first):
        return False, data
    if has_columns or not all(isinstance(x, str) for x in first):
        return True, data
    # Texts must never make us open files, and the names of files are no use as texts.
    if 2 * sum(" " not in x.strip() if is_url(x) else os.path.isfile(x) for x in first) > len(first):  # noqa: PTH113
        raise InputError(
            f"A list of strings is read as texts, but these name files, such as {shown(first[0])!r}. "
            "Give pathlib.Path objects or use Corpus.from_files; for texts, use Corpus.from_texts."
        )
    return False, data
