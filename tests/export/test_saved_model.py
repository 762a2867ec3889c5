import json
import subprocess
import sys

import keras
import numpy as np
import pytest
import tensorflow as tf

from tfwv import InputError, Vocabulary, WordVectors
from tfwv.export import export_saved_model, service
from tfwv.models import NeuralLM
from tfwv.text import Phrases, Tokenizer
from tfwv.text.subwords import Subwords

WORDS = ["france", "new_york", "café", "<unk>", "a\u2028b", *(f"w{i}" for i in range(15))]


def make_vectors(tokenizer, subwords=None):
    rng = np.random.default_rng(0)
    vocabulary = Vocabulary.from_words(WORDS, None, tokenizer, Phrases([("new", "york")]))
    ngrams = subwords and rng.normal(size=(subwords.buckets, 5))
    return WordVectors.from_vocabulary(vocabulary, rng.normal(size=(24, 5)), None, subwords, ngrams)


def serve(vectors, path, **options):
    export_saved_model(vectors, path, **options)
    model = tf.saved_model.load(path)

    def call(signature, strings, **others):
        inputs = {
            "texts" if signature in ("embed_text", "next_words") else "words": tf.constant(strings, tf.string)
        }
        outputs = model.signatures[signature](**inputs, **{k: tf.constant(v) for k, v in others.items()})
        return {name: value.numpy() for name, value in outputs.items()}

    return call


@pytest.fixture(scope="module")
def vectors():
    return make_vectors(Tokenizer(), Subwords(buckets=50))


@pytest.fixture(scope="module")
def served(vectors, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(service, "_SCORES_A_STEP", 45)  # two queries a step
        return serve(vectors, tmp_path_factory.mktemp("export") / "1")


def test_vectors_agree_with_word_vectors(vectors, served):
    words = ["France", "New York", "CAFE\u0301", "<unk>", "a\u2028b", "Frânce", "<start>"]
    outputs = served("serving_default", [*words, "", "x" * 1001])
    assert outputs["known"].tolist() == [True] * 5 + [False] * 4
    np.testing.assert_allclose(outputs["vectors"], [*vectors[words], [0] * 5, [0] * 5], atol=1e-6)


def test_neighbors_agree_with_word_vectors(vectors, served):
    words = ["France", "w14", "frances", "w3", "new york"]
    outputs = served("similar", words)
    assert outputs["known"].tolist() == [True, True, False, True, True]
    for word, neighbors, scores in zip(words, outputs["words"], outputs["scores"], strict=True):
        expected_words, expected_scores = zip(*vectors.most_similar(word), strict=True)
        assert tuple(neighbor.decode() for neighbor in neighbors) == expected_words
        np.testing.assert_allclose(scores, expected_scores, atol=1e-5)


def test_k_beyond_the_vocabulary_is_filled_with_empty_strings(served):
    (neighbors,) = served("similar_k", ["france"], k=25)["words"].tolist()
    assert sorted(neighbors[:19]) == sorted(word.encode() for word in WORDS[1:])
    assert neighbors[19:] == [b""] * 6


@pytest.mark.parametrize("k", [0, -1, 2**31 - 1, [0], [3, 3], [[3]]])
def test_a_bad_k_is_refused(served, k):
    with pytest.raises(tf.errors.InvalidArgumentError, match="k must be at least 1"):
        served("similar_k", ["france"], k=k)


def test_each_row_can_have_its_own_k(served):
    whole = served("similar_k", ["france", "w3"], k=3)["words"].tolist()
    assert served("similar_k", ["france", "w3"], k=[1, 3])["words"].tolist() == [
        [whole[0][0], b"", b""],
        whole[1],
    ]


def test_texts_agree_with_word_vectors(vectors, served):
    texts = ["New York, France and france!", "", "zebra", "?!"]
    outputs = served("embed_text", texts)
    assert outputs["known"].tolist() == [True, False, True, False]
    np.testing.assert_allclose(outputs["vectors"], vectors.embed_texts(texts)[0], atol=1e-6)
    np.testing.assert_allclose(outputs["vectors"][2], vectors["zebra"], atol=1e-6)


def test_empty_requests_and_stray_bytes(served):
    assert (
        served("serving_default", [])["vectors"].shape == served("embed_text", [])["vectors"].shape == (0, 5)
    )
    assert served("similar", [])["words"].shape == (0, 10)
    assert served("serving_default", [b"\xff\xfe", "france"])["known"].tolist() == [False, True]


def test_downloaded_vectors_and_unknown_words(tmp_path):
    served = serve(WordVectors(["Apple", "apple"], [[3, 4], [4, 3]]), tmp_path / "1")
    assert served("serving_default", ["Apple", "APPLE", "pear"])["vectors"].tolist() == [
        [3, 4],
        [4, 3],
        [0, 0],
    ]
    outputs = served("similar_k", ["Apple", "pear"], k=1)
    assert outputs["words"].tolist() == [[b"apple"], [b""]]
    np.testing.assert_allclose(outputs["scores"], [[0.96], [0]], atol=1e-6)
    assert served("embed_text", ["Apple, APPLE"])["vectors"].tolist() == [[3.5, 3.5]]


class Echo(keras.Model):
    """Predicts its history, so that a test can see what it was given."""

    history_length = 3

    def __init__(self):
        super().__init__()
        self.probabilities = self.add_weight((3,), keras.initializers.Constant([0.5, 0.3, 0.2]))

    def top_k(self, history_ids, k):
        return tf.math.log(self.probabilities) + tf.zeros_like(history_ids, tf.float32), history_ids


def test_next_words_reads_the_end_of_the_prompt(vectors, tmp_path):
    model = Echo()
    model.compile("adam")
    model.optimizer.build(model.weights)
    served = serve(vectors, tmp_path / "1", language_model=model)
    outputs = served("next_words", ["w1 w2 zebra New York", "France", ""])
    assert outputs["words"].tolist() == [
        [b"w2", b"<unk>", b"new_york"],
        [b"<start>", b"<start>", b"france"],
        [b"<start>"] * 3,
    ]
    np.testing.assert_allclose(outputs["probabilities"], [[0.5, 0.3, 0.2]] * 3, 1e-6)
    shapes = [shape for _, shape in tf.train.list_variables(str(tmp_path / "1/variables/variables"))]
    assert shapes.count([3]) == 1  # the weight, without Adam's two moments


def test_next_words_agrees_with_the_language_model(tmp_path):
    model = NeuralLM(Vocabulary.from_words(WORDS), dim=4, hidden_dim=4)
    outputs = serve(model.word_vectors(), tmp_path / "1", language_model=model)("next_words", ["w1 France"])
    words, probabilities = zip(*model.next_words("w1 France"), strict=True)
    assert tuple(word.decode() for word in outputs["words"][0]) == words
    np.testing.assert_allclose(outputs["probabilities"][0], probabilities, 1e-5)


def test_a_model_that_reads_both_sides_exports_its_vectors_alone(tmp_path):
    with pytest.warns(UserWarning, match="no next_words"):
        NeuralLM(Vocabulary.from_words(WORDS), dim=4, context="both").export(tmp_path / "1")
    assert "next_words" not in tf.saved_model.load(tmp_path / "1").signatures


FRESH_PROCESS = """
import json, sys
import tensorflow as tf

def lookup(path):
    model = tf.saved_model.load(path)
    outputs = model.signatures["serving_default"](words=tf.constant(["france", "France"]))
    return outputs["vectors"].numpy().tolist()

results = [lookup("tokens-only"), lookup("given")]
assert "tensorflow_text" not in sys.modules
import tensorflow_text
results.append(lookup("unicode"))
assert "tfwv" not in sys.modules
print(json.dumps(results))
"""


def test_a_moved_export_loads_without_tfwv_and_holds_no_path(tmp_path):
    vectors, made = make_vectors(Tokenizer()), tmp_path / "made-here"
    export_saved_model(vectors, made / "unicode")
    export_saved_model(vectors, made / "tokens-only", tokens_only=True)
    export_saved_model(make_vectors(Tokenizer("given")), made / "given")
    moved = made.rename(tmp_path / "moved")
    for file in filter(lambda path: path.is_file(), moved.rglob("*")):
        for path in ("made-here", sys.prefix, service.__file__):
            assert path.encode() not in file.read_bytes()

    done = subprocess.run([sys.executable, "-c", FRESH_PROCESS], cwd=moved, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    france = vectors["france"].tolist()
    assert json.loads(done.stdout) == [[france, [0] * 5], [france, [0] * 5], [france, france]]


def test_only_a_saved_model_is_replaced(vectors, tmp_path):
    vectors.save(tmp_path / "run")
    with pytest.raises(InputError, match="never replaced"):
        export_saved_model(vectors, tmp_path / "run", overwrite=True)
    tf.saved_model.save(tf.Module(), tmp_path / "theirs")
    with pytest.raises(InputError, match="never replaced"):
        export_saved_model(vectors, tmp_path / "theirs", overwrite=True)


def test_replacing_keeps_what_others_put_inside_even_on_a_full_disk(tmp_path, monkeypatch):
    old, new, path = WordVectors(["a"], [[1]]), WordVectors(["a"], [[2]]), tmp_path / "1"
    export_saved_model(old, path, tokens_only=True)
    for name in ("assets.extra/run", "variables/run"):
        old.save(path / name)
    assert serve(new, path, tokens_only=True, overwrite=True)("serving_default", ["a"])["vectors"] == 2

    def fill_the_disk(*args):
        raise tf.errors.ResourceExhaustedError(
            None, None, "{{SaveV2}} a/b; No space left on device [Op:SaveV2]"
        )

    monkeypatch.setattr(tf.saved_model, "save", fill_the_disk)
    with pytest.raises(InputError, match=r"Cannot write to .*: No space left on device\.$"):
        export_saved_model(old, path, tokens_only=True, overwrite=True)
    assert (
        WordVectors.load(path / "assets.extra/run")["a"] == WordVectors.load(path / "variables/run")["a"] == 1
    )
    assert tf.saved_model.load(path).signatures["serving_default"](tf.constant(["a"]))["vectors"] == 2
