import keras
import numpy as np
import pytest
import tensorflow as tf

import tfwv
from tests.toy import topic_purity
from tfwv.errors import Interrupted
from tfwv.models import Engine, copied_weight, lane_count, lanes
from tfwv.models.merging import Merge
from tfwv.nn.ops.random_stream import RandomStream
from tfwv.optimizers import RowAdagrad
from tfwv.threads import using_threads
from tfwv.training import Settings, checkpoints, train
from tfwv.vectors.run import read_record

STEPS = 203  # the last round is uneven


class Climber(keras.Model):
    """Step i raises row `rows[i]` of a table, and writes down a random draw."""

    def __init__(self, lanes=None, height=2, **options):
        super().__init__()
        self.table = self.add_weight((STEPS, 1), "zeros", constraint=options.pop("constraint", None))
        self.scalar = self.add_weight((), "zeros")
        self.random, self.seen = RandomStream(0, purpose=1), keras.metrics.Sum(name="seen")
        self.draws = self.add_weight((STEPS, 1), "zeros")
        self.built = True
        self.compile(RowAdagrad(1.0, 1e6, **options))
        self.engine = Engine(self, self.totals, steps_per_execution=height, lanes=lanes)

    def totals(self, rows, training):
        self.seen.update_state(1.0)
        draws = tf.gather(self.draws.value, rows) * self.random.uniform([1, 1]) / self.optimizer.decay
        return {"loss": -tf.reduce_sum(tf.gather(self.table.value, rows) + draws) - self.scalar, "weight": 1}

    def train_step(self, data):
        return self.engine.train_step(data)

    def climb(self, **options):
        return self.engine.fit(tf.data.Dataset.range(STEPS).batch(1, True), verbose=0, **options).history


@pytest.fixture
def few_busy_rows(monkeypatch):
    monkeypatch.setattr(lanes, "WORK_FOR_A_BUSY_ROW", 0.1)
    monkeypatch.setattr(copied_weight, "CHUNK", 8)


def test_no_step_is_lost_and_each_has_its_own_rate_and_draws(few_busy_rows):
    model = Climber(lanes=3)
    assert model.climb()["seen"] == [STEPS]
    assert model.optimizer.iterations == STEPS
    # Each row has one gradient of 1, beside an accumulator of a million.
    np.testing.assert_allclose(model.table.numpy()[:, 0], np.arange(STEPS, 0, -1) / STEPS / 1000, rtol=1e-4)
    np.testing.assert_array_equal(model.optimizer.accumulator(model.table).numpy(), 1e6 + 1)
    assert np.diff(np.sort(model.draws.numpy()[:, 0])).min() > 1e-9
    # All lanes move the scalar alike, so it gets their mean: a third of what one lane would give it, or more.
    assert STEPS / 2000 / 3 < model.scalar < STEPS / 2000


def test_callbacks_see_every_step_so_far_and_what_they_set_holds():
    model, calls = Climber(lanes=2, constraint=lambda rows: tf.minimum(rows, 1.0)), []

    def check_and_clear(step, logs):
        since = calls[-1] + 1 if calls else 0
        assert np.flatnonzero(model.table.numpy()).tolist() == list(range(since, step + 1))
        model.table.assign(tf.zeros_like(model.table))
        calls.append(step)

    model.climb(callbacks=[keras.callbacks.LambdaCallback(on_train_batch_end=check_and_clear)])
    assert calls[-1] == STEPS - 1
    assert 10 < len(calls) < STEPS / 4


def test_the_default_follows_the_threads_the_run_and_the_model(monkeypatch):
    monkeypatch.setattr(tf.config.threading, "get_intra_op_parallelism_threads", lambda: 0)
    monkeypatch.setattr(Engine, "_fit_epoch", lambda self, *_: self.totals.update(weight=1))
    data = tf.data.Dataset.from_tensors(tf.zeros(64, tf.int32)).repeat()

    def lanes_for(model, steps, threads=8):
        with using_threads(threads):
            model.engine.fit(data, steps_per_epoch=steps, verbose=0)
        return model.engine.lanes

    model = Climber(height=16)
    assert [lanes_for(model, 16 * stacks) for stacks in (79, 80, 500, 10**5)] == [1, 2, 5, 8]
    warm = Climber(height=16)
    warm.engine.is_warm = True
    assert lanes_for(warm, 16 * 80) == 4
    assert lanes_for(model, 10**6, threads=1) == lanes_for(Climber(height=1), 10**6) == 1
    assert lanes_for(Climber(height=16, weight_decay=0.1), 10**6) == 1

    class Counting(Climber):
        def train_step(self, data):
            own.assign_add(1)
            return super().train_step(data)

    own = tf.Variable(0.0)
    assert lanes_for(Counting(height=16), 10**6) == 1
    monkeypatch.setattr(lane_count, "memory_limit", lambda: 4 * 3.5 * 8 * STEPS)
    assert lanes_for(model, 10**6) == 3


@pytest.mark.parametrize(
    ("values", "expected"),
    [({}, 2), ({"objective": "hierarchical"}, 1), ({"subwords": True, "buckets": 99}, 1)],
)
def test_two_threads_share_one_lane_of_a_heavy_model(values, expected, topics, monkeypatch):
    monkeypatch.setattr(tf.config.threading, "get_intra_op_parallelism_threads", lambda: 0)
    monkeypatch.setattr(Engine, "_fit_epoch", lambda self, *_: self.totals.update(weight=1))
    model = tfwv.models.SkipGram(topics.vocabulary, dim=4, **values)
    model.compile()
    with using_threads(2):
        model.fit(tfwv.data.windows(topics), epochs=1, steps_per_epoch=10**5, verbose=0)
    assert model.engine.lanes == expected


def test_lanes_are_refused_where_they_cannot_be_merged(topics):
    model = tfwv.models.SkipGram(topics.vocabulary, dim=4, lanes=2)
    with pytest.raises(tfwv.InputError, match="need RowAdagrad"):
        model.compile("adam")


def test_a_run_learns_records_its_lanes_and_resumes_exactly_on_other_threads(topics, tmp_path, monkeypatch):
    monkeypatch.setattr(tf.config.threading, "get_intra_op_parallelism_threads", lambda: 0)
    settings = Settings(dim=8, epochs=20, steps_per_execution=16, batch_size=64)
    whole = train(topics, None, settings.changed(lanes=3), threads=1, verbose=False)
    assert topic_purity(whole) > 0.95

    original = checkpoints.Checkpoints.on_train_batch_end

    def stop(self, batch, logs):
        original(self, batch, logs)
        if self.position.epoch == 3:
            self.save()
            raise Interrupted(2)

    with monkeypatch.context() as patch:
        patch.setattr(checkpoints.Checkpoints, "on_train_batch_end", stop)
        with pytest.raises(Interrupted):
            train(topics, tmp_path / "run", settings, threads=3, verbose=False)
    resumed = train(topics, tmp_path / "run", settings, resume=True, threads=2, verbose=False)
    assert read_record(tmp_path / "run")["recipe"]["lanes"] == 3
    np.testing.assert_array_equal(resumed[resumed.words], whole[whole.words])
    assert tfwv.load_model(tmp_path / "run").recipe.lanes is None


@pytest.mark.parametrize("lanes", [1, 2])
def test_a_stray_id_in_any_lane_is_an_error(topics, lanes):
    model = tfwv.models.SkipGram(topics.vocabulary, dim=4, lanes=lanes, steps_per_execution=1)
    model.compile()
    ids = np.full((20, 64), 5, np.int32)
    ids[17, 0] = 999  # the second lane's
    with pytest.raises(tfwv.InputError, match="out of range"):
        model.fit(tf.data.Dataset.from_tensor_slices((ids, ids)), epochs=1, verbose=0)


def test_like_moves_are_averaged_and_unrelated_ones_summed_along_and_across_the_mean_row():
    merge = Merge(tf.constant([[4.0, 1, 0], [4, -1, 0]]))  # the mean row is along the first axis
    moves = [tf.constant([[1.0, 2, 0], [0, 3, 3]]), tf.constant([[1.0, 0, 2], [5, 3, 3]])]
    merged = merge.result(sum(moves), sum(map(merge.squares, moves)))
    np.testing.assert_allclose(merged, [[4 + 1, 1 + 2, 2], [4 + 5, -1 + 3, 3]], atol=1e-5)
