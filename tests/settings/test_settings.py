import dataclasses
import inspect

import numpy as np
import pytest

import tfwv
from tfwv.cli.train import train
from tfwv.layers import NegativeSampling
from tfwv.settings import Settings, resolve
from tfwv.settings.__main__ import page
from tfwv.training.identity import stored_settings

ZIPF = 1 / np.arange(1, 30_001)


def test_every_setting_has_a_flag_and_a_keyword():
    names = {field.name for field in dataclasses.fields(Settings)}
    assert names - {option.name for option in train.params} == {"encoder"}
    assert names <= inspect.signature(tfwv.train).parameters.keys()


def test_the_manuals_page_is_up_to_date(pytestconfig):
    assert (pytestconfig.rootpath / "docs/settings.md").read_text(encoding="utf-8") == page()


def test_what_is_given_beats_the_preset_and_that_an_old_run():
    recipe = resolve(
        Settings(preset="best", epochs=2), {"model": "cbow", "window": 3, "epochs": 4, "dim": 20}
    )
    assert (recipe.epochs, recipe.window, recipe.dim, recipe.position_dims) == (2, 10, 20, 10)


def test_a_log_gets_the_items_preset_under_any_model():
    assert resolve(Settings(group_by="user")) == resolve(Settings(group_by="user", preset="items"))
    recipe = resolve(Settings(group_by="user", model="skipgram"))
    assert (recipe.min_count, recipe.markers, recipe.count_exponent) == (1, False, None)


@pytest.mark.parametrize("counts", [ZIPF * 3e4, ZIPF * 2e5, np.full(40, 500), np.full(200, 15_000)])
def test_a_small_or_flat_corpus_keeps_most_of_its_tokens(counts):
    ratio = resolve(Settings(model="cbow"), counts=counts).subsample * counts.sum() / counts
    kept = counts @ np.minimum(1, ratio**0.5 + ratio) / counts.sum()
    assert 0.7 <= kept <= (1 if np.ptp(counts) == 0 else 0.8)


def test_skipgram_with_subwords_is_eased_only_on_flat_counts():
    assert resolve(Settings(subwords=True), counts=ZIPF * 2e5).subsample == 1e-4
    assert resolve(Settings(subwords=True), counts=np.full(40, 500)).subsample > 1e-3


@pytest.mark.parametrize(
    ("values", "epochs"), [({}, 10), ({"subwords": True}, 7), ({"objective": "hierarchical"}, 7)]
)
def test_costly_steps_get_fewer_extra_epochs(values, epochs):
    assert resolve(Settings(subsample=0, **values), counts=np.full(300, 500)).epochs == epochs


@pytest.mark.parametrize(("model", "epochs"), [("skipgram", [5, 5, 4]), ("cbow", [3, 2, 2])])
def test_negative_sampling_takes_an_epoch_more_unless_text_is_plentiful(model, epochs):
    sizes = 5e5, 1.1e6, 2e6  # 5, 12 and 22 million tokens
    given = Settings(model=model, initializer="random")
    assert [resolve(given, counts=ZIPF * size).epochs for size in sizes] == epochs


@pytest.mark.parametrize(
    ("given", "size", "start"),
    [
        ({}, 1e5, "svd"),
        ({"model": "cbow", "objective": "hierarchical"}, 1e6, "svd"),
        ({"objective": NegativeSampling(10)}, 1e5, "svd"),
        ({}, 5e3, "random"),
        ({"init_from": "old"}, 1e5, "random"),
        ({"preset": "items", "model": "skipgram"}, 1e5, "random"),
        ({"context": "left"}, 1e5, "random"),
        ({"objective": "softmax"}, 1e5, "random"),
    ],
)
def test_only_a_start_from_the_svd_shortens_the_run(given, size, start):
    usual, long = (resolve(Settings(**given, initializer=i), counts=ZIPF * size) for i in (None, "random"))
    assert usual.initializer == start
    assert (usual.epochs < long.epochs) == (usual.learning_rate < long.learning_rate) == (start == "svd")


def test_skipgram_keeps_all_of_a_small_flat_corpus():
    counts = np.full(1000, 500)
    ratio = resolve(Settings(), counts=counts).subsample * counts.sum() / counts
    assert min(ratio**0.5 + ratio) >= 1


def test_only_defaults_follow_the_corpus_and_only_when_it_is_small():
    large, small = (resolve(Settings(model="cbow"), counts=ZIPF * size) for size in (1e7, 2e4))
    assert large == resolve(Settings(model="cbow"))
    assert small.epochs > large.epochs
    given = Settings(model="cbow", subsample=1e-5, epochs=1)
    assert resolve(given, counts=ZIPF * 2e4) == resolve(given)


@pytest.mark.parametrize(
    "values", [{"dim": 1.5}, {"window": 0}, {"centered": "no"}, {"model": "bert"}, {"alpha": "1"}]
)
def test_a_bad_value_is_named(values):
    with pytest.raises(tfwv.InputError, match=next(iter(values))):
        Settings(**values)


@pytest.mark.parametrize(
    ("stored", "then"),
    [
        ({"model": "skipgram"}, (5, 1e-3, 5, 16, 0.4)),
        ({"model": "skipgram", "subwords": True}, (5, 1e-4, 5, 32, 0.4)),
        ({"model": "cbow"}, (3, 1e-4, 15, 16, 0.6)),
        ({"model": "cbow", "position_dims": 8}, (5, 1e-4, 15, 32, 0.6)),
    ],
)
def test_a_run_of_format_1_keeps_the_defaults_of_its_day(stored, then):
    recipe = stored_settings({"settings": stored})
    assert (
        recipe.epochs,
        recipe.subsample,
        recipe.negatives,
        recipe.num_sampled,
        recipe.learning_rate,
    ) == then
