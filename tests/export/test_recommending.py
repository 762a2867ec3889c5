import numpy as np
import pytest
import tensorflow as tf

from tfwv import WordVectors
from tfwv.export import export_saved_model, service

pytestmark = pytest.mark.filterwarnings("ignore:.*popular items")

NO_FILTER = {"exclude": [[""]], "among": [[""]]}
HISTORIES = [["1", "2", "3"], ["", "4", "new"], ["new", "", ""], ["5", "", "5"], ["", "", ""]]


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    random = np.random.default_rng(0)
    vectors = WordVectors(range(30), random.normal(size=(30, 4)), random.integers(5, size=30))
    folder = tmp_path_factory.mktemp("served") / "1"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(service, "_SCORES_A_STEP", 60)
        export_saved_model(vectors, folder, tokens_only=True)
    return vectors, tf.saved_model.load(str(folder))


@pytest.mark.parametrize(
    ("name", "inputs", "options"),
    [
        ("recommend", {}, {}),
        ("recommend_k", {"k": 40} | NO_FILTER, {"top": 40}),
        ("recommend_k", {"k": [3] * 5} | NO_FILTER, {"top": 3}),  # as Serving's row format sends it
        ("recommend_k", {"k": 30, "exclude": [["7", ""]], "among": [[""]]}, {"top": 30, "exclude": [7]}),
        (
            "recommend_k",
            {"k": 2, "exclude": [["7"]] * 5, "among": [["1", "7", "8", "8", "new"]] * 5},
            {"top": 2, "exclude": [7], "among": [1, 7, 8]},
        ),
    ],
)
def test_a_signature_agrees_with_python(served, name, inputs, options):
    vectors, model = served
    inputs = {key: tf.constant(value) for key, value in (inputs | {"histories": HISTORIES}).items()}
    outputs = {key: value.numpy() for key, value in model.signatures[name](**inputs).items()}
    assert {len(value) for value in outputs.values()} == {len(HISTORIES)}
    for row, expected in enumerate(vectors.recommend(HISTORIES, **options)):
        pairs = zip(outputs["items"][row], outputs["scores"][row], strict=True)
        assert [(item.decode(), pytest.approx(score, abs=1e-5)) for item, score in pairs if item] == expected
        assert outputs["fallback"][row] == expected.fallback


def test_empty_requests_and_a_bad_k(served):
    signatures, none = served[1].signatures, tf.zeros([1, 0], tf.string)
    assert signatures["recommend"](histories=tf.zeros([0, 3], tf.string))["items"].shape == (0, 10)
    assert signatures["recommend"](histories=tf.zeros([2, 0], tf.string))["fallback"].numpy().all()
    with pytest.raises(tf.errors.InvalidArgumentError, match="at least 1"):
        signatures["recommend_k"](
            histories=tf.constant(HISTORIES), k=tf.constant(0), exclude=none, among=none
        )
