import errno
import json
import os
import signal

import numpy as np
import pytest

import tfwv
from tests.toy import topic_purity
from tfwv.errors import Interrupted
from tfwv.settings import resolve
from tfwv.training import Settings, checkpoint_file, job, train
from tfwv.training.checkpoints import Checkpoints
from tfwv.training.workspace import workspace

SMALL = Settings(dim=8, epochs=2)


def run(corpus, out, settings=SMALL, **options):
    return train(corpus, out, settings, verbose=False, **options)


def stop_at(monkeypatch, call, action):
    """Makes `action` happen just before the given call of the checkpoint callback."""
    original, calls = Checkpoints.on_train_batch_end, iter(range(1, 10**6))

    def patched(self, batch, logs=None):
        if next(calls) == call:
            action()
        original(self, batch, logs)

    monkeypatch.setattr(Checkpoints, "on_train_batch_end", patched)


def stored(run):
    return {path.name: path.read_bytes() for path in run.iterdir() if path.suffix != ".keras"}


@pytest.mark.parametrize(
    ("settings", "number"),
    [
        (SMALL, signal.SIGINT),
        (Settings(model="glove", dim=8, epochs=5), signal.SIGTERM),
        (Settings(model="cbow", subwords=True, buckets=99, dim=8, epochs=2), signal.SIGTERM),
    ],
)
def test_a_signal_saves_first_and_resuming_gives_the_same_bytes(
    settings, number, topics_file, tmp_path, monkeypatch
):
    run(topics_file, tmp_path / "whole", settings)
    stop_at(monkeypatch, 2, lambda: os.kill(os.getpid(), number))
    with pytest.raises(Interrupted):
        run(topics_file, tmp_path / "parts", settings)
    assert not (tmp_path / "parts").exists()
    run(topics_file, tmp_path / "parts", settings, resume=True)
    assert stored(tmp_path / "parts") == stored(tmp_path / "whole")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["parts", "whole"]


def test_a_full_disk_leaves_the_last_checkpoint_and_resuming_is_guarded(topics_file, tmp_path, monkeypatch):
    def write_half(path, *_, **__):
        path.write_bytes(b"PK")
        raise OSError(errno.ENOSPC, "No space left on device")

    out, options = tmp_path / "run", {"work_dir": tmp_path / "work"}
    with monkeypatch.context() as patch:
        stop_at(patch, 2, lambda: patch.setattr(checkpoint_file.np, "savez", write_half))
        with pytest.raises(tfwv.InputError, match="No space"):
            run(topics_file, out, checkpoint_every=0, **options)
    [checkpoint] = (tmp_path / "work").glob("*/*")
    assert checkpoint_file.read_checkpoint(checkpoint)[1].step == 64

    other = tmp_path / "other.txt"
    other.write_text(topics_file.read_text() + "reda redb\n")
    for corpus, settings, resume, message in [
        (topics_file, SMALL, False, "unfinished run"),
        (topics_file, Settings(dim=9, epochs=2), True, "--dim was 8 and is now 9"),
        (other, SMALL, True, "the corpus is different"),
    ]:
        with pytest.raises(tfwv.InputError, match=message):
            run(corpus, out, settings, resume=resume, **options)
    run(topics_file, out, resume=True, **options)
    written = (out / "vectors.npy").stat().st_mtime_ns
    run(topics_file, out, resume=True, **options)
    assert (out / "vectors.npy").stat().st_mtime_ns == written
    assert not list((tmp_path / "work").iterdir())


def test_a_run_is_whole_and_replaced_only_by_a_whole_run(topics_file, tmp_path):
    out = tmp_path / "run"
    vectors = run(topics_file, out, Settings(dim=16))
    assert topic_purity(vectors) > 0.9
    np.testing.assert_array_equal(tfwv.load_model(out).word_vectors().vectors, vectors.vectors)
    record = json.loads((out / "run.json").read_text())
    assert str(tmp_path) not in json.dumps(record)
    assert len(record["history"]["loss"]) == record["recipe"]["epochs"] == 15
    assert all(0 < loss < 4.2 for _, loss in record["curve"])

    before = stored(out)
    with pytest.raises(tfwv.InputError, match="--overwrite"):
        run(topics_file, out)
    with pytest.raises(FloatingPointError):
        run(topics_file, out, Settings(learning_rate=1e30, epochs=1), overwrite=True)
    with workspace(out, None, "work"), pytest.raises(tfwv.InputError, match="in use"):
        run(topics_file, out, overwrite=True)
    (out / "notes.txt").write_text("mine")
    assert stored(out) == before | {"notes.txt": b"mine"}
    assert run(topics_file, out, overwrite=True).dim == 8
    assert (out / "notes.txt").read_text() == "mine"


def test_too_little_disk_is_refused_before_training(topics_file, tmp_path, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: type("Usage", (), {"free": 100}))
    with pytest.raises(tfwv.InputError, match="MB free"):
        run(topics_file, tmp_path / "run")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model": "glove", "objective": "nce"}, "--objective does not apply"),
        ({"tree": "balanced"}, "--tree needs"),
        ({"model": "lm", "subsample": 1e-3}, "every word"),
        ({"learning_rate": float("nan")}, "--learning-rate"),
        ({"dim": 10**6}, "--dim"),
        ({"freeze": True}, "--init-from"),
        ({"preset": "fast", "model": "lm"}, "chooses the model"),
    ],
)
def test_bad_settings_are_refused_before_reading(settings, message, tmp_path):
    with pytest.raises(tfwv.InputError, match=message):
        run(tmp_path / "missing.txt", tmp_path / "run", Settings(**settings))


def test_a_setting_with_no_effect_is_pointed_out():
    with pytest.warns(UserWarning, match="--negatives has no effect"):
        resolve(Settings(objective="softmax", negatives=3))


def test_resume_with_overwrite_starts_again_when_the_run_is_another(topics_file, tmp_path):
    work = tmp_path / ".run.work"
    work.mkdir()
    (work / "checkpoint.npz").write_bytes(b"damaged")
    for dim in (4, 5):
        assert (
            run(
                topics_file, tmp_path / "run", Settings(model="svd", dim=dim), resume=True, overwrite=True
            ).dim
            == dim
        )


def test_what_was_trained_survives_a_failure_to_save(topics_file, tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr("tempfile.tempdir", None)
    with monkeypatch.context() as patch:
        patch.setattr(job, "write_run", fail)
        with pytest.raises(tfwv.InputError, match=r"No space(.|\n)*--resume"):
            run(topics_file, tmp_path / "run")
        with pytest.raises(tfwv.InputError, match="move that folder") as failure:
            run(topics_file, tmp_path / "svd", Settings(model="svd", dim=8))
    assert (
        topic_purity(tfwv.WordVectors.load(str(failure.value).split("vectors are in '")[1].split("'")[0]))
        > 0.9
    )
    monkeypatch.setattr(Checkpoints, "on_train_batch_end", fail)  # nothing is left to train
    assert topic_purity(run(topics_file, tmp_path / "run", resume=True)) > 0.9


def test_the_destination_is_checked_before_reading(topics_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for out in ("memory://bucket/run", topics_file):
        with pytest.raises(tfwv.InputError):
            run(topics_file, out, overwrite=True)
    assert not list(tmp_path.iterdir())


def test_validation_text_with_no_known_word_is_refused(topics_file, tmp_path):
    (tmp_path / "other.txt").write_text("these are other words\n")
    with pytest.raises(tfwv.InputError, match="validation text"):
        run(topics_file, tmp_path / "run", validation=tmp_path / "other.txt")
