"""Each signature, fed as TensorFlow Serving feeds it: by tensor name, with no check of shapes on the way."""

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.core.protobuf.config_pb2 import CallableOptions

from tfwv import Vocabulary
from tfwv.models import NeuralLM

REQUESTS = {
    "serving_default": {"words": ["A", "zzz"]},
    "similar": {"words": ["A", "zzz"]},
    "similar_k": {"words": ["A", "zzz"], "k": 2},
    "recommend": {"histories": [["a", "b"], ["", "zzz"]]},
    "recommend_k": {"histories": [["a"], ["b"]], "k": 2, "exclude": [["c"], [""]], "among": [[""], ["d"]]},
    "embed_text": {"texts": ["A b", ""]},
    "next_words": {"texts": ["A b", ""]},
}


@pytest.fixture(scope="module")
def predict(tmp_path_factory):
    path = tmp_path_factory.mktemp("rest") / "1"
    NeuralLM(Vocabulary.from_words("abcd"), dim=4, hidden_dim=4).export(path)
    session = tf.compat.v1.Session(graph=tf.Graph())
    with session.graph.as_default():
        signatures = tf.compat.v1.saved_model.load(session, ["serve"], str(path)).signature_def
    assert {name for name in signatures if name[0] != "_"} == set(REQUESTS)

    def predict(name, **inputs):
        signature = signatures[name]
        feed, fetch = [signature.inputs[key] for key in inputs], dict(signature.outputs)
        options = CallableOptions(feed=[f.name for f in feed], fetch=[f.name for f in fetch.values()])
        values = [
            np.array(v, tf.as_dtype(f.dtype).as_numpy_dtype)
            for f, v in zip(feed, inputs.values(), strict=True)
        ]
        return dict(zip(fetch, session._make_callable_from_options(options)(*values), strict=True))

    with session:
        yield predict


@pytest.mark.parametrize("name", REQUESTS)
def test_rows_and_columns_get_the_same_answer(predict, name):
    columns = predict(name, **REQUESTS[name])
    for count in (1, 2):  # the row format stacks every input, and splits every output, along a first axis
        stacked = {
            key: v[:count] if isinstance(v, list) else [v] * count for key, v in REQUESTS[name].items()
        }
        for key, rows in predict(name, **stacked).items():
            assert rows.shape == columns[key][:count].shape
            if rows.dtype.kind == "f":
                np.testing.assert_allclose(rows, columns[key][:count], atol=1e-6)
            else:
                assert rows.tolist() == columns[key][:count].tolist()


@pytest.mark.parametrize("name", REQUESTS)
def test_strings_of_another_rank_fail_the_request(predict, name):
    key, strings = next(iter(REQUESTS[name].items()))
    for wrong in (strings[0], [strings], [[each] for each in strings]):
        with pytest.raises(tf.errors.InvalidArgumentError, match=r"(?i)shape.*not compatible"):
            predict(name, **REQUESTS[name] | {key: wrong})
