"""What a GPU gets in place of the CPU's choices."""

import pytest
import tensorflow as tf

import tfwv
from tfwv import devices
from tfwv.data import windows
from tfwv.errors import Interrupted
from tfwv.training import Settings, checkpoints, train
from tfwv.vectors.run import read_record


@pytest.fixture
def device(monkeypatch):
    return lambda kind: monkeypatch.setattr(devices, "kind", lambda strategy=None: kind)


def test_the_batch_follows_the_device(device):
    corpus = tfwv.Corpus.from_tokens([["a", "b"] * 5000] * 90)

    def centers(kind, **settings):
        device(kind)
        model = tfwv.models.SkipGram(corpus.vocabulary, subsample=0, usual_batch=512, **settings)
        return model.training_data(windows(corpus)).element_spec["centers"].shape.num_elements()

    assert centers("CPU") == centers("GPU", objective="softmax") == centers("GPU", batch_size=512) == 512
    assert centers("GPU", batch_scale=4) == 2048
    assert centers("TPU") == 8192  # any more would leave an epoch under 100 steps


def test_a_short_run_of_cbow_keeps_its_steps(device):
    corpus = tfwv.Corpus.from_tokens([["a", "b"] * 5000] * 90)
    device("GPU")
    for epochs, centers in [(1, 1024), (10, 4096)]:
        model = tfwv.models.CBOW(corpus.vocabulary, subsample=0, epochs=epochs)
        assert model.training_data(windows(corpus)).element_spec["centers"].shape.num_elements() == centers


def test_a_resume_keeps_the_first_devices_batch(device, topics, tmp_path, monkeypatch):
    def stop(self, epoch, logs):
        raise Interrupted(2)

    settings = Settings(dim=4, epochs=1)
    monkeypatch.setattr(tfwv.models.SkipGram, "train_step", lambda self, batch: {"loss": tf.ones(())})
    with monkeypatch.context() as patch:
        patch.setattr(checkpoints.Checkpoints, "on_epoch_end", stop)
        device("GPU")
        with pytest.raises(Interrupted):
            train(topics, tmp_path / "run", settings, checkpoint_every=0, verbose=False)
    device("CPU")
    train(topics, tmp_path / "run", settings, resume=True, verbose=False)
    assert read_record(tmp_path / "run")["recipe"]["batch_scale"] == 32
