"""Datasets that a model can make again with its own settings, whatever was done to them since."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import tensorflow as tf

from tfwv import private
from tfwv.io.paths import StrPath
from tfwv.settings import Settings
from tfwv.text import Vocabulary

#: tf.data would rewrite the source of each function that it maps, which takes most of a second in all.
without_autograph = tf.autograph.experimental.do_not_convert
#: After any other transformation, a part of the source may have been held out, or weighted.
_KEEP_ALL = {"cache", "prefetch", "repeat", "shuffle", "with_options"}


class Source(NamedTuple):
    """The corpus or the matrix that a dataset gives all of, and where scratch files may go."""

    material: Any
    work_dir: StrPath | None


@dataclass(frozen=True)
class Origin:
    """What a pipeline of ours was made from.

    Attributes:
        settings: Those that shaped its elements.
        epoch: Which epoch the next iteration gives.
    """

    vocabulary: Vocabulary
    settings: Settings
    keeps_unknown: bool
    epoch: tf.Variable


class Feed(private.WrappedDataset):
    """A dataset that remembers its transformations, so that `fit` can fill in what it was not given.

    Args:
        remake: Makes it again, with the gaps in its settings filled from a model's recipe.
        origin: None for the result of a transformation.
        source: What a model may take its first weights from.
    """

    def __init__(
        self,
        inner: tf.data.Dataset,
        remake: Callable[[Settings], "Feed"],
        origin: Origin | None,
        source: Source | None,
    ) -> None:
        super().__init__(inner)
        self.remake, self.origin, self.source = remake, origin, source


def _remembered(transform: Callable) -> Callable:
    @functools.wraps(transform)
    def method(feed: Feed, *args: Any, **kwargs: Any) -> Any:
        def remake(recipe: Settings) -> Feed:
            return method(*(remade(each, recipe) for each in (feed, *args)), **kwargs)

        result = transform(feed, *args, **kwargs)
        source = feed.source if transform.__name__ in _KEEP_ALL else None
        return Feed(result, remake, None, source) if isinstance(result, tf.data.Dataset) else result

    return method


for _name, _member in vars(tf.data.Dataset).items():
    if inspect.isfunction(_member) and not _name.startswith("_"):
        setattr(Feed, _name, _remembered(_member))


@without_autograph
def new_feed(
    epoch: Callable[[tf.data.Dataset], tf.data.Dataset],
    length: int | None,
    remake: Callable[[Settings], Feed],
    vocabulary: Vocabulary,
    settings: Settings,
    keeps_unknown: bool = False,
    source: Source | None = None,
) -> Feed:
    """The dataset that `epoch` makes of one number: 0 when it is first iterated, then 1, and so on."""
    counter = private.host_counter()
    numbers = tf.data.Dataset.range(1).map(lambda _: counter.assign_add(1) - 1)
    dataset = epoch(numbers)
    if length is not None:
        dataset = dataset.apply(tf.data.experimental.assert_cardinality(length))
    options = tf.data.Options()
    options.autotune.enabled = False  # it has nothing to tune, and can delay an iterator's end by a minute
    options.threading.max_intra_op_parallelism = 1  # pools run side by side, and the step needs those threads
    origin = Origin(vocabulary, settings, keeps_unknown, counter)
    return Feed(dataset.with_options(options), remake, origin, source)


def remade(dataset: Any, recipe: Settings) -> Any:
    """A copy of `dataset` for a model with `recipe`, or itself if it cannot be made again."""
    return dataset.remake(recipe) if isinstance(dataset, Feed) else dataset


def origins(dataset: tf.data.Dataset) -> list[Origin]:
    """Those of all our pipelines that `dataset` draws on."""
    upstream = private.upstream_datasets(dataset)
    return [each.origin for each in upstream if isinstance(each, Feed) and each.origin]


def rewind(dataset: tf.data.Dataset, epoch: int) -> None:
    """Makes the next iteration of `dataset` give this epoch."""
    for origin in origins(dataset):
        origin.epoch.assign(epoch)
