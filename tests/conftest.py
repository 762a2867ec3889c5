import os

import pytest

from tests.toy import topic_sentences

# Most of the suite's time is spent compiling tiny models, and its processes already fill the cores.
os.environ.setdefault(
    "XLA_FLAGS", "--xla_backend_optimization_level=0 --xla_cpu_parallel_codegen_split_count=1"
)
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def topics():
    import tfwv

    return tfwv.Corpus.from_tokens(topic_sentences(3000))


@pytest.fixture(scope="session")
def topics_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("corpus") / "topics.txt"
    path.write_text("".join(" ".join(sentence) + "\n" for sentence in topic_sentences(3000)))
    return path
