"""What every model of words has: a vocabulary, a recipe, a table of vectors, and an engine."""

from typing import Any, ClassVar, Self

import keras
import numpy as np
import tensorflow as tf

from tfwv import devices
from tfwv.data.feed import Source
from tfwv.errors import InputError
from tfwv.export import export_saved_model
from tfwv.io.paths import StrPath
from tfwv.models.engine import Callbacks, Engine, Logs
from tfwv.models.feeding import fitted, shaping, with_weights
from tfwv.models.memory import check_memory
from tfwv.models.saving import check_keras_path, defined_layers
from tfwv.models.starting import start
from tfwv.models.step import Totals
from tfwv.nn.tables.subword_embedding import SubwordEmbedding
from tfwv.nn.tables.word_embedding import WordEmbedding
from tfwv.optimizers import RowAdagrad
from tfwv.settings import RULES, Settings, resolve
from tfwv.settings.keywords import keywords_of
from tfwv.settings.resolving import applicable
from tfwv.text import RESERVED, Vocabulary
from tfwv.text.subwords import Subwords
from tfwv.vectors.finishing import Tables, ngram_settings
from tfwv.vectors.formats import FORMATS
from tfwv.word_vectors import WordVectors

type Assignments = list[tuple[keras.Variable, np.ndarray]]


class EmbeddingModel(keras.Model):
    """The methods of `WindowModel` and `GloVe`. Called on ids [...], it gives their input vectors [..., dim].

    Args:
        vocabulary: The words, such as `corpus.vocabulary`.
        frozen: The ids below this one do not train.

    Attributes:
        recipe: Every setting in force, as `Settings`.
        chosen: The names of those that were given, and are not defaults.
        embedding: The layer that holds the input vectors.

    >>> from tfwv.models import CBOW
    >>> model = CBOW(Vocabulary.from_words(["cat", "dog"]), dim=8, window=2)
    >>> model.recipe.window, model.word_vectors()["cat"].shape
    (2, (8,))
    """

    #: The `--model` whose defaults it takes.
    kind: ClassVar[str | None] = None
    #: Settings in which a dataset may differ from the model, and leave it as it is.
    leaves_to_dataset: ClassVar[frozenset[str]] = frozenset()

    def __init__(
        self,
        vocabulary: Vocabulary,
        *,
        frozen: int = 0,
        name: str | None = None,
        dtype: Any = None,
        trainable: bool = True,
        **settings: Any,
    ) -> None:
        super().__init__(name=name, dtype=dtype, trainable=trainable)
        if not isinstance(vocabulary, Vocabulary):
            raise InputError(
                f"A model takes a Vocabulary, such as corpus.vocabulary. Received: {vocabulary!r:.80}"
            )
        given = Settings.of(settings | {"model": self.kind})
        for other in given.given("input", "text", "job").keys() - {"model", "encoder"}:
            raise InputError(f"{other} is a setting of tfwv.train, not of a model.")
        self.vocabulary, self.frozen = vocabulary, frozen
        self.recipe = recipe = resolve(given, counts=vocabulary.counts[RESERVED:])
        self.chosen = frozenset(given.given())
        self.dim, self.seed = recipe.dim, recipe.seed
        ngrams = recipe.only("min_n", "max_n", "buckets").given()
        self.subwords = Subwords(**ngrams) if recipe.subwords else None
        check_memory(2 * len(vocabulary) + (self.subwords.buckets if self.subwords else 0), self.dim)

        table: dict[str, Any] = {
            "initializer": self.uniform(0),
            "frozen": frozen,
            "dtype": self.dtype_policy,
            "name": "inputs",
        }
        if self.subwords:
            sampling: dict[str, Any] = {"sampled_ngrams": recipe.sampled_ngrams or None, "seed": self.seed}
            self.embedding = SubwordEmbedding(vocabulary.words, self.dim, **ngrams, **sampling, **table)
        else:
            self.embedding = WordEmbedding(len(vocabulary), self.dim, **table)
        self.embedding.build((None,))
        if frozen:
            # A result also depends on means and on tree nodes, which go on changing; `warm_start` fills this.
            self.frozen_vectors = self.add_weight(
                (frozen, self.dim), "zeros", trainable=False, name="frozen_vectors"
            )
        self._engine: Engine | None = None
        self.built = True

    # What a kind of model supplies.

    def batch_totals(self, batch: Any, training: bool) -> Totals:
        """`loss`, the sum of the batch's losses, and `weight`, the number of examples that they stand for."""
        raise NotImplementedError

    def usual_rows(self, batch: Any) -> float:
        raise NotImplementedError

    @property
    def suits_svd(self) -> bool:
        """Whether `first_values` leaves nothing to be learned from scratch, which takes the longer run."""
        return True

    def first_values(self, source: Source) -> Assignments:
        """Weights, and the values that an SVD of the source's counts gives them."""
        raise NotImplementedError

    def output_vectors(self) -> np.ndarray | None:
        raise NotImplementedError

    def training_data(self, dataset: tf.data.Dataset) -> tf.data.Dataset:
        """`dataset` with this model's settings, or an `InputError` if the model cannot use it."""
        recipe = self.recipe
        if not recipe.batch_scale:
            recipe = recipe.changed(
                batch_scale=devices.batch_scale(recipe.objective, self.distribute_strategy)
            )
        if recipe.usual_batch and self._engine and self._engine.merges:
            # Replicas that train alone each get a whole batch: half of one costs over a point of analogies.
            recipe = recipe.changed(
                usual_batch=recipe.usual_batch * self.distribute_strategy.num_replicas_in_sync
            )
        return fitted(dataset, self.vocabulary, recipe, self.chosen - self.leaves_to_dataset)

    def word_weights(self) -> list[keras.Variable]:
        """The trainable weights that have a row for each id."""
        return [self.embedding.embeddings]

    def report(self, logs: Logs) -> Logs:
        return logs

    def uniform(self, index: int) -> keras.Initializer:
        """The first values of the model's table number `index`."""
        return keras.initializers.RandomUniform(
            -1 / self.dim, 1 / self.dim, seed=self.seed * 4 % 2**30 + index + 1
        )

    @property
    def frozen_outputs(self) -> int:
        """Output vectors hold still only where they are part of the result."""
        return self.frozen if self.recipe.output_share else 0

    # Training.

    @property
    def engine(self) -> Engine:
        if self._engine is None:
            raise InputError("Call model.compile() first.")
        return self._engine

    def compile(
        self,
        optimizer: Any = None,
        *,
        learning_rate: float | None = None,
        jit_compile: bool = True,
        steps_per_execution: int | None = None,
        average_every: int | None = None,
        run_eagerly: bool = False,
    ) -> None:
        """Prepares training. The loss is the model's own. See `Engine` for the other arguments.

        Args:
            optimizer: By default a tuned `RowAdagrad`. `fit` lowers any `RowAdagrad`'s rate linearly to 0.
            learning_rate: Replaces the default optimizer's.
        """
        if optimizer is not None and learning_rate is not None:
            raise InputError("Give an optimizer or a learning_rate, not both.")
        recipe, strategy = self.recipe, self.distribute_strategy
        if optimizer is not None or learning_rate is not None:
            self.chosen |= {"learning_rate"}
        with strategy.scope():
            if optimizer is None:
                rate = recipe.learning_rate if learning_rate is None else float(learning_rate)
                ngrams = {"inputs/embeddings": recipe.word_rate, "inputs/ngram_embeddings": recipe.ngram_rate}
                optimizer = RowAdagrad(
                    rate, recipe.accumulator, {**(ngrams if self.subwords else {}), **recipe.rate_scales}
                )
            whole = (
                jit_compile and not run_eagerly and not tf.distribute.has_strategy()
            )  # for Keras's own loops
            super().compile(
                optimizer, jit_compile=bool(whole), run_eagerly=run_eagerly, auto_scale_loss=False
            )
        self._engine = Engine(
            self,
            self.batch_totals,
            jit_compile=jit_compile,
            steps_per_execution=steps_per_execution or recipe.steps_per_execution,
            lanes=recipe.lanes,
            average_every=average_every,
            usual_rows=self.usual_rows,
            report=self.report,
        )

    def call(self, ids: tf.Tensor, training: bool | None = None) -> tf.Tensor:
        return self.embedding(ids, training=training)

    def train_step(self, data: Any) -> Totals:
        """Updates the weights on one batch, and returns its logs. `fit` calls it, so it may be overridden."""
        return self.engine.train_step(with_weights(data))

    def test_step(self, data: Any) -> Totals:
        return self.engine.test_step(with_weights(data))

    def fit(
        self,
        x: tf.data.Dataset,
        *,
        epochs: int | None = None,
        verbose: int | str = "auto",
        callbacks: Callbacks = None,
        validation_data: tf.data.Dataset | None = None,
        validation_steps: int | None = None,
        validation_freq: int | list[int] = 1,
        initial_epoch: int = 0,
        initial_step: int = 0,
        steps_per_epoch: int | None = None,
        shuffle: bool = True,
    ) -> keras.callbacks.History:
        """Trains on a dataset, with the arguments of Keras's `fit`. As there, it ignores `shuffle`.

        The rate falls to 0 over `epochs`, by default the model's own number. A new model may first start from
        an SVD of the corpus: see docs/counts.md. What the dataset and `epochs` decide is noted in `recipe`.
        """
        engine, dataset = self.engine, start(self, x, resumes=bool(initial_epoch or initial_step))
        epochs = self.recipe.epochs if epochs is None else epochs
        decided = {
            name: value for name, value in shaping(dataset).items() if name not in self.leaves_to_dataset
        }
        self.recipe = self.recipe.changed(**decided, epochs=epochs or None)
        return engine.fit(
            dataset,
            epochs=epochs,
            verbose=verbose,
            callbacks=callbacks,
            validation_data=None if validation_data is None else self.training_data(validation_data),
            validation_steps=validation_steps,
            validation_freq=validation_freq,
            initial_epoch=initial_epoch,
            initial_step=initial_step,
            steps_per_epoch=steps_per_epoch,
        )

    def evaluate(
        self,
        x: tf.data.Dataset,
        *,
        verbose: int | str = "auto",
        steps: int | None = None,
        callbacks: Callbacks = None,
        return_dict: bool = False,
    ) -> Any:
        """The mean loss on a dataset. Subsampling and noise words are the same on every call."""
        logs = self.engine.evaluate(self.training_data(x), verbose=verbose, steps=steps, callbacks=callbacks)
        return logs if return_dict else logs["loss"] if len(logs) == 1 else list(logs.values())

    def predict(self, *args: Any, **kwargs: Any) -> np.ndarray:
        vectors = super().predict(*args, **kwargs)
        self.get_metrics_result()  # raises for an id out of range
        return vectors

    # Results.

    def word_vectors(
        self, output_share: float | None = None, centered: bool | None = None, **more: Any
    ) -> WordVectors:
        """A copy of the vectors, to query, evaluate or save.

        The arguments, and `word_share`, `whitening` and `spelling`, replace those of `recipe`.
        """
        recipe = self.recipe.changed(output_share=output_share, centered=centered, **more)
        tables = Tables(self.embedding.embeddings.numpy(), self.output_vectors())
        if self.subwords:
            tables.ngrams = self.embedding.ngram_embeddings.numpy()
            tables.spelled = self.embedding.ngram_means(tables.ngrams)
        tables.finish(recipe, self.vocabulary.counts, self.frozen)
        if self.frozen and (kept := self.frozen_vectors.numpy()).any():
            tables.vectors[: self.frozen] = kept
        vectors = WordVectors.from_vocabulary(
            self.vocabulary, tables.vectors, tables.outputs, self.subwords, tables.ngrams
        )
        return vectors.with_subwords(**ngram_settings(recipe)) if recipe.spelling else vectors

    def export(
        self,
        filepath: StrPath,
        format: str = "tf_saved_model",
        verbose: bool | None = None,
        input_signature: Any = None,
        *,
        tokens_only: bool = False,
        overwrite: bool = False,
        **kwargs: Any,
    ) -> None:
        """Writes a SavedModel that serves the vectors: see `tfwv.export.export_saved_model`.

        Args:
            format: Or a format of `WordVectors.save`. Keras's others, such as "litert", and an
                `input_signature`, export a table from ids to the vectors.
        """
        if format in ("tf_saved_model", "saved-model") and input_signature is None:
            language_model = self if hasattr(self, "next_words") else None
            options: dict[str, Any] = {
                "tokens_only": tokens_only,
                "overwrite": overwrite,
                "language_model": language_model,
            }
            export_saved_model(self.word_vectors(), filepath, **options)
        elif format in FORMATS:
            self.word_vectors().save(filepath, format, overwrite=overwrite)
        else:
            ids = keras.Input(input_signature[0].shape[1:] if input_signature else (), dtype="int32")
            table = keras.Model(ids, self.word_vectors().as_layer(mask_zero=False)(ids))
            table.export(filepath, format, verbose, input_signature, **kwargs)

    def save(
        self, filepath: StrPath, overwrite: bool = True, zipped: bool | None = None, **kwargs: Any
    ) -> None:
        """Writes a `.keras` file with the vocabulary and the optimizer, for `tfwv.load_model`."""
        super().save(check_keras_path(filepath), overwrite, zipped, **kwargs)

    def get_config(self) -> dict[str, Any]:
        settings = self.recipe.only("encoder", *keywords_of(self.kind)).given()
        return {
            "name": self.name,
            "dtype": self.dtype_policy.name,
            "vocabulary": self.vocabulary.get_config(),
            "frozen": self.frozen,
            "chosen": sorted(self.chosen),
            **keras.saving.serialize_keras_object(settings),
        }

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        stored = {name: value for name, value in config.items() if name in RULES}
        stored.setdefault("initializer", "random")  # format 1
        if isinstance(stored.get("subwords"), dict):  # format 1
            stored |= stored["subwords"] | {"subwords": True}
        stored = keras.saving.deserialize_keras_object(
            stored, defined_layers(stored) | (custom_objects or {})
        )
        settings = applicable(stored | {"model": cls.kind or "cbow"})
        rest = {name: value for name, value in config.items() if name not in (*RULES, "chosen", "vocabulary")}
        del settings["model"]
        for name in {"batch_scale", "lanes"} - set(config.get("chosen", ())):  # they follow the machine
            settings.pop(name, None)
        model = cls(Vocabulary.from_config(config["vocabulary"]), **settings, **rest)
        model.chosen = frozenset(config.get("chosen", ()))
        return model

    def get_build_config(self) -> None:
        """Nothing: the constructor makes every weight."""

    def get_compile_config(self) -> dict[str, Any]:
        if self._engine is None:
            return {}
        return {
            "optimizer": keras.optimizers.serialize(self.optimizer),
            "jit_compile": self._engine.jit_compile,
            "steps_per_execution": self._engine.height,
            "average_every": self._engine.average_every,
        }

    def compile_from_config(self, config: dict[str, Any]) -> None:
        chosen = self.chosen
        self.compile(**config | {"optimizer": keras.optimizers.deserialize(config["optimizer"])})
        self.chosen = chosen
