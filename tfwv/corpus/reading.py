"""Files and tables as pieces of a corpus."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, TypedDict

from tfwv.corpus.corpus_builder import CorpusBuilder
from tfwv.corpus.markup import without_markup
from tfwv.corpus.pieces import Piece, column_pieces, session_pieces
from tfwv.corpus.refusals import no_column, refuse_log, refuse_table
from tfwv.errors import InputError
from tfwv.io.columns import Column, column_list
from tfwv.io.decoding import cut_at_spaces, decode
from tfwv.io.events import Log
from tfwv.io.opening import File, open_files
from tfwv.io.paths import StrPath, path_list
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
        self.log = None
        if column_list(group_by) or any(value is not None for value in log.values()):
            if len(self.columns) > 1:
                raise InputError(f"A log has one --column, of items. Received: {self.columns}")
            self.log = Log(self.column, column_list(group_by), **log)
        self._may_be_log = True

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
        if self.columns or is_table_file(file):
            return self._cells(open_table(file, self.columns, self._encoding), builder)
        rest = decode(file, self._encoding)
        blocks = chain([start := next(rest)], rest)
        if (text := without_markup(start, blocks, file.name)) is None:
            refuse_table(start, file.name)
        return cut_at_spaces(text or blocks, file.name)

    def _cells(self, table: Table | None, builder: CorpusBuilder) -> Iterator[Piece]:
        if table is None:
            return
        if not self.columns:
            raise no_column(table.name, table.titles, table.sample)
        for batch in table.batches(self.columns):
            if self._may_be_log and builder.tokenizer is None:  # whoever names a tokenizer means text
                refuse_log(table, self.columns, batch)
            self._may_be_log = False
            yield from column_pieces(batch, table.name)
