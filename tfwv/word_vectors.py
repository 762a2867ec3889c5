"""`WordVectors`: what a trained model or a downloaded file becomes."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from tfwv.checks import check_whole
from tfwv.errors import InputError
from tfwv.io.opening import open_file
from tfwv.io.paths import StrPath
from tfwv.items.recommending import Items, Recommendations, recommend
from tfwv.text import Tokenizer
from tfwv.vectors import frames
from tfwv.vectors.alignment import Alignment, align
from tfwv.vectors.deriving import derived
from tfwv.vectors.evaluation import Evaluation, evaluate
from tfwv.vectors.evaluation_files import read_evaluation_file
from tfwv.vectors.fasttext_models import read_vector_file
from tfwv.vectors.formats import choose_format, save_vectors
from tfwv.vectors.lining_up import line_up
from tfwv.vectors.queries import VectorQueries
from tfwv.vectors.run import read_run
from tfwv.vectors.table import Key
from tfwv.vectors.text_vectors import for_texts

if TYPE_CHECKING:
    from tfwv.items.evaluation import ItemEvaluation
    from tfwv.nn.tables.word_embedding import WordEmbedding
    from tfwv.nn.text.text_to_ids import TextToIds
    from tfwv.nn.text.text_to_vectors import TextToVectors


class WordVectors(VectorQueries):
    """Words and their vectors, from a model, a run, a file, or `WordVectors(words, vectors)`.

    Attributes:
        words: The words, without the reserved ids.
        vectors: [words, dim], float32.
        counts: How often each word occurred in training; 1 where that is not known.
        output_vectors: The objective's vector for each word, or None.
        vocabulary: The words with their ids, and how text becomes them.

    >>> vectors = WordVectors(["cat", "dog", "car"], [[3, 4], [4, 3], [-1, 0]])
    >>> vectors.most_similar("Cat", top=1)[0][0]
    'dog'
    """

    @classmethod
    def load(
        cls,
        path: StrPath,
        *,
        limit: int | None = None,
        encoding: str = "utf-8",
        tokenizer: Tokenizer | None = None,
    ) -> Self:
        """Map a run or a fastText `.bin` or `.ftz` model, or read a word2vec, GloVe or Parquet file.

        Args:
            path: A run folder, or a file or URL, which may be compressed or in an archive.
            limit: Keep only the first rows, which are the commonest words.
            encoding: That of a file's keys.
            tokenizer: How to read typed words and texts for a file. A run has its own.

        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     _ = Path(folder, "glove.txt").write_text("cat 0.5 4\\ndog 4 3")
        ...     WordVectors.load(Path(folder, "glove.txt")).words
        ['cat', 'dog']
        """
        if limit is not None:
            check_whole("limit", limit, most=np.inf)
        if not Path(path).expanduser().is_dir():
            with open_file(path) as file:
                if file.is_parquet:
                    return frames.read_parquet(file, cls, limit, tokenizer)
                return read_vector_file(file, cls, limit, encoding, tokenizer)
        if tokenizer is not None:
            raise InputError(f"{path} is a run, which keeps the tokenizer that it was trained with.")
        vectors = read_run(Path(path).expanduser(), cls)
        return vectors if limit is None else derived(vectors, limit)

    def save(
        self,
        path: StrPath,
        format: str | None = None,
        *,
        overwrite: bool = False,
        skip_bad_keys: bool = False,
        dtype: str = "float32",
    ) -> None:
        """Write the vectors, whole or not at all. docs/vectors.md says what each format keeps.

        Args:
            path: A local file or folder. A word2vec or GloVe file is compressed as its suffix says.
            format: `"run"`, `"word2vec"`, `"word2vec-binary"`, `"glove"`, `"parquet"`, `"model2vec"` or
                `"projector"`. By default the suffix decides: `.vec` and `.txt` are word2vec, `.bin` is
                binary, `.parquet` is Parquet, and none is a run.
            overwrite: Whether a result of the same kind may be replaced.
            skip_bad_keys: Leave out the keys that the format cannot hold, with a warning that counts them.
            dtype: For model2vec, also `"float16"` or `"int8"`.

        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     WordVectors(["cat", "dog"], [[3, 4], [4, 3]]).save(f"{folder}/pets.vec")
        ...     WordVectors.load(f"{folder}/pets.vec", limit=1)
        <WordVectors: 1 words, 2 dimensions>
        """
        format = choose_format(path, format, dtype=dtype)
        save_vectors(self, path, format, overwrite=overwrite, skip_bad_keys=skip_bad_keys, dtype=dtype)

    @classmethod
    def from_pandas(cls, frame: Any, key: str | None = None, *, tokenizer: Tokenizer | None = None) -> Self:
        """Take the vectors of a DataFrame, a row each.

        Args:
            frame: It has a column of arrays, or a column for each dimension. A column `count` gives `counts`.
            key: The column of keys. By default `key`, or else the index, or else the only other column.
            tokenizer: How to read typed words and texts.

        >>> import pandas as pd
        >>> WordVectors.from_pandas(pd.DataFrame({"item": [17, 4], "vector": [[3.0, 4.0], [1.0, 0.0]]}))[17]
        array([3., 4.], dtype=float32)
        """
        return frames.from_pandas(frame, cls, key, tokenizer)

    def to_pandas(self) -> Any:
        """A DataFrame, [words, dim], with the words as its index.

        >>> WordVectors(["cat", "dog"], [[3, 4], [4, 3]]).to_pandas().loc["dog"].tolist()
        [4.0, 3.0]
        """
        return frames.to_pandas(self)

    def evaluate(self, path: StrPath, *, limit: int | None = None, encoding: str = "utf-8") -> Evaluation:
        """Score a file of analogies, word pairs or sentence pairs.

        Args:
            path: The file, in `encoding`.
            limit: Use only the commonest words: by default 30,000 for analogies and 300,000 for word pairs.

        >>> import tempfile
        >>> vectors = WordVectors(["cat", "dog", "car"], [[3, 4], [4, 3], [-1, 0]])
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     _ = Path(folder, "pairs.csv").write_text("cat,dog,9\\ncat,car,2\\ndog,car,1\\ncat,cow,7")
        ...     print(vectors.evaluate(Path(folder, "pairs.csv")))
        pairs: spearman 1.0000, coverage 75.0% (3 of 4)
        """
        return evaluate(self, read_evaluation_file(path, encoding), limit)

    def for_texts(self, spelling: float = 1.0) -> Self:
        """Vectors whose plain mean is a good vector for a text, in `embed_texts`, the layers and exports.

        They are whitened, and common words are made short. Without counts, the order of the words serves.

        Args:
            spelling: How much a word's stem counts beside its meaning. At 0, only the meaning does.

        >>> vectors = WordVectors(["the", "cat"], [[1, 0], [0, 1]], counts=[9999, 1]).for_texts()
        >>> bool(abs(vectors["the"]).max() < abs(vectors["cat"]).max() / 10)
        True
        """
        return for_texts(self, spelling)

    def with_subwords(
        self, min_n: int = 3, max_n: int = 6, buckets: int | None = None, word_share: float | None = None
    ) -> Self:
        """These vectors with n-gram vectors fitted to them, so that unseen words have vectors too.

        Known words, rare ones most, move toward what their spelling predicts, which helps with word forms.
        The result's `held_out_cosine` says how near a held-out word's spelled vector is to its true one.

        Args:
            min_n: The length of the shortest n-grams.
            max_n: That of the longest.
            buckets: Rows of the n-gram table. By default three for each word, from 20,000 to 500,000.
            word_share: From 0 to 1: how much of a known word's own vector is kept beside the fitted one.
                By default 0.15, or up to 1 where spelling predicts no better than chance.
                At 1, known words stay exactly as they are.

        >>> vectors = WordVectors(["walk", "walked", "song"], [[1, 0], [1, 0.2], [0, 1]]).with_subwords()
        >>> vectors.odd_one_out(["walks", "walking", "song"])
        'song'
        """
        from tfwv.vectors.spelling import with_subwords  # it loads SciPy

        return with_subwords(self, min_n, max_n, buckets, word_share)

    def with_attributes(self, attributes: Mapping[Any, Iterable[Key] | Key]) -> Self:
        """These vectors, and one for each new item of `attributes`, fitted from the known items' attributes.

        Known items keep their vectors. A new one that shares no attribute is left out, with a warning.

        >>> vectors = WordVectors(["mug", "hat"], [[1, 0], [0, 1]])
        >>> vectors = vectors.with_attributes({"mug": ["china"], "hat": ["wool"], "cup": ["china"]})
        >>> vectors.most_similar("cup", top=1)[0][0]
        'mug'
        """
        from tfwv.vectors.attributes import with_attributes

        return with_attributes(self, attributes)

    def recommend(
        self,
        histories: Iterable[Items],
        top: int = 10,
        *,
        exclude: Items | Iterable[Items] = (),
        among: Items | Iterable[Items] | None = None,
    ) -> list[Recommendations]:
        """For each history of items, oldest first, the `top` (item, score) pairs that are likely to follow.

        Recent items weigh more, the history is left out, and unknown items are skipped. A history with no
        known item gets the most popular ones, with a warning and `fallback` set on its answer.

        Args:
            exclude: Items never to recommend: one list for all histories, or one for each.
            among: Likewise, the only items to recommend.

        >>> vectors = WordVectors(["tea", "mug", "pot", "hat"], [[3, 4], [4, 3], [1, 1], [-1, 0]])
        >>> [item for item, score in vectors.recommend([["hat", "tea"]], exclude=["pot"])[0]]
        ['mug']
        """
        return recommend(self, histories, top, exclude, among)

    def evaluate_sessions(self, sessions: Any, *, top: int = 10, **log: Any) -> "ItemEvaluation":
        """Score `recommend` on each held-out session's last new item, beside popularity and item-kNN.

        Args:
            sessions: Lists of items, or a log in files or a DataFrame.
            top: How many items to recommend.
            **log: `column`, `group_by`, `order_by`, `gap`, `split_at` and `encoding`, as for `tfwv.train`.

        >>> vectors = WordVectors(["tea", "mug", "hat"], [[3, 4], [4, 3], [-1, 0]])
        >>> vectors.evaluate_sessions([["tea", "mug"], ["tea", "new"]], top=1).vectors.recall
        0.5
        """
        from tfwv.items.evaluation import evaluate_sessions

        return evaluate_sessions(self, sessions, top, **log)

    def align_to(self, other: "WordVectors", *, anchors: Iterable[Key] | None = None) -> Alignment[Self]:
        """Rotate these vectors into the space of `other`, keeping every cosine, and rank what moved.

        The rotation is fitted on those of `anchors` that both sides have, by default on all shared words.

        >>> old = WordVectors(["a", "b", "c"], [[1, 0], [0, 1], [1, 1]])
        >>> new = WordVectors(["a", "b", "c"], [[0, 1], [1, 0], [-1, -1]])
        >>> new.align_to(old, anchors=["a", "b", "gone"]).moved[0][0]
        'c'
        """
        return align(self, other, anchors)

    def as_layer(
        self, *, trainable: bool = False, mask_zero: bool | None = None, vocabulary: Any = None, **kwargs: Any
    ) -> "WordEmbedding":
        """A Keras layer from ids to these vectors. Padding and unknown words get zeros.

        Args:
            trainable: Whether `fit` changes the vectors.
            mask_zero: Whether id 0 is padding, masked for later layers. By default, unless it has a vector.
            vocabulary: By default, ids are those of `self.vocabulary` and `as_text_layer`. Give a
                `TextVectorization`, a `StringLookup`, a list of words, or a dict from words to ids or from
                ids to words, to use its ids instead. Its words with no vector get zeros and a warning, and
                are listed in the layer's `missing_words`.
            **kwargs: For the layer, such as `name`.

        >>> layer = WordVectors(["cat", "dog"], [[3, 4], [4, 3]]).as_layer(vocabulary={"dog": 2, "cat": 1})
        >>> layer(np.array([0, 1, 2])).numpy().tolist()
        [[0.0, 0.0], [3.0, 4.0], [4.0, 3.0]]
        """
        from tfwv.nn.tables.word_embedding import WordEmbedding

        missing: list[str] = []
        if vocabulary is None or vocabulary is self.vocabulary:
            table = self.by_id(self.vectors)
        else:
            table, missing = line_up(self, vocabulary)
        mask_zero = not table[0].any() if mask_zero is None else mask_zero
        layer = WordEmbedding(
            len(table), self.dim, mask_zero=mask_zero, initializer="zeros", trainable=trainable, **kwargs
        )
        layer.build((None,))
        layer.embeddings.assign(table)
        layer.missing_words = missing
        return layer

    def as_text_layer(self, **kwargs: Any) -> "TextToIds":
        """A Keras layer from raw strings to the ids that `as_layer()` takes, read as in training.

        >>> WordVectors(["cat", "dog"], [[3, 4], [4, 3]]).as_text_layer()(["Dog eat dog"]).numpy().tolist()
        [[5, 1, 5]]
        """
        from tfwv.nn.text.text_to_ids import TextToIds

        return TextToIds(self.vocabulary, lower_case_fallback=self.lower_case_fallback, **kwargs)

    def as_text_embedding(self, *, trainable: bool = False, **kwargs: Any) -> "TextToVectors":
        """A Keras layer from raw strings to a vector a token. With subwords, unseen words get theirs.

        >>> WordVectors(["cat", "dog"], [[3, 4], [4, 3]]).as_text_embedding()(["Dog cat"]).numpy().tolist()
        [[[4.0, 3.0], [3.0, 4.0]]]
        """
        from tfwv.nn.text.text_to_vectors import TextToVectors

        layer = TextToVectors(
            self.vocabulary,
            self.dim,
            subwords=self.subwords,
            lower_case_fallback=self.lower_case_fallback,
            trainable=trainable,
            **kwargs,
        )
        layer.embeddings.assign(self.by_id(self.vectors))
        if self.subword_vectors is not None:
            layer.subword_embeddings.assign(self.subword_vectors)
        return layer
