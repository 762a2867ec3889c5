import json

import keras_tuner
import numpy as np
import pytest

import tfwv
from tests.toy import TOPICS
from tfwv.training import Settings
from tfwv.training.held_out import ContextScore, split_corpus
from tfwv.training.hypermodel import HyperModel, Tuner
from tfwv.training.tuning import tune


def test_the_held_out_score_tells_good_vectors_from_random_ones(topics):
    rest, held = split_corpus(topics)
    assert rest.tokens + (held >= 4).sum() == topics.tokens
    assert (np.bincount(rest.read(0, rest.size)) == rest.counts).all()
    score, words = ContextScore(held, topics.counts), topics.vocabulary.words[4:]
    perfect = [[word in topic for topic in TOPICS] for word in words]
    # Another pair's neighbor is of the same topic a fifth of the time, which is a tie.
    assert score(tfwv.WordVectors(words, perfect)) == pytest.approx(0.9, abs=0.02)
    noise = np.random.default_rng(0).normal(size=(40, 50))
    assert score(tfwv.WordVectors(words, noise)) == pytest.approx(0.5, abs=0.06)


def test_an_interrupted_search_goes_on_and_leaves_the_best_run(topics_file, tmp_path, monkeypatch):
    fit, calls = HyperModel.fit, []

    def counted(self, hp, model, **kwargs):
        calls.append(dict(hp.values))
        if len(calls) == 2:
            raise KeyboardInterrupt
        return fit(self, hp, model, **kwargs)

    monkeypatch.setattr(HyperModel, "fit", counted)
    out, settings = tmp_path / "best", Settings(dim=8, epochs=1)
    with pytest.raises(KeyboardInterrupt):
        tune(topics_file, out, settings, trials=3, verbose=False)
    with pytest.raises(tfwv.InputError, match="--epochs was 1"):
        tune(topics_file, out, Settings(dim=8, epochs=2), trials=3, verbose=False)
    trials = tune(topics_file, out, settings, trials=3, verbose=False)

    assert len(calls) == 4
    assert calls[0] | {"learning_rate": 0} == {
        "window": 5,
        "negatives": 5,
        "subsample": 7e-3,
        "learning_rate": 0,
    }
    assert [trial["score"] for trial in trials] == sorted((trial["score"] for trial in trials), reverse=True)
    stored = json.loads((out / "run.json").read_text())["settings"]
    assert all(stored[name] == trials[0][name] for name in calls[0])
    assert [path.name for path in tmp_path.iterdir()] == ["best"]


class Bowl(HyperModel):
    """Scores the settings themselves: 0 at `BOTTOM`, and 1 less for each step away from it."""

    BOTTOM = {"dim": 4, "window": 2, "negatives": 1, "epochs": 3}  # noqa: RUF012

    def build(self, hp):
        return None

    def fit(self, hp, model, **kwargs):
        return {"score": -sum(abs(hp[name] - self.BOTTOM[name]) for name in hp.values)}


def test_the_search_closes_in_on_the_best_and_repeats_nothing(topics, tmp_path, monkeypatch):
    monkeypatch.setattr("keras.backend.clear_session", lambda: None)
    space = dict.fromkeys(Bowl.BOTTOM, range(1, 6))
    tuner = Tuner(Bowl(topics, None, space=space), 50, tmp_path / "a")
    tuner.search(verbose=0)
    trials = tuner.oracle.trials.values()
    assert len({str(trial.hyperparameters.values) for trial in trials}) == 50
    assert max(trial.score for trial in trials) == 0  # one of 750 points

    tuner = Tuner(Bowl(topics, None, space={"window": [1, 2]}), 50, tmp_path / "b")
    tuner.search(verbose=0)
    assert sorted(trial.hyperparameters["window"] for trial in tuner.oracle.trials.values()) == [1, 2, 5]
    with pytest.raises(tfwv.InputError, match="Received: 'windows'"):
        HyperModel(topics, None, space={"windows": [1]})


@pytest.mark.parametrize(
    ("flags", "window"),
    [({}, 5), ({"position_dims": 4}, 8), ({"position_dims": 4, "window": 2}, 2)],
)
def test_a_search_starts_from_the_defaults_that_the_model_takes(flags, window, topics):
    hypermodel = HyperModel(topics, None, Settings(model="cbow", dim=8, **flags))
    assert hypermodel.build(keras_tuner.HyperParameters()).recipe.window == window


@pytest.mark.parametrize("split_at", [None, 250])
def test_a_search_on_a_log_scores_recall_beside_the_baselines(split_at, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("keras.backend.clear_session", lambda: None)
    rows = (f"{visit},i{(7 * visit + step) % 59},{visit}\n" for visit in range(300) for step in range(3))
    (tmp_path / "log.csv").write_text("visit,sku,time\n" + "".join(rows))
    settings = Settings(column="sku", group_by="visit", order_by="time", split_at=split_at)
    best, _ = tune(tmp_path / "log.csv", tmp_path / "best", settings, trials=2)
    assert {"dim", "window", "diagonal"} < set(best)
    assert best["score"] > 0.9
    assert "Item-kNN has 1.0000, and popularity 0." in capsys.readouterr().err
