import pytest

from tests.toy import topic_sentences


@pytest.fixture(scope="session")
def topics():
    import tfwv

    return tfwv.Corpus.from_tokens(topic_sentences(3000))


@pytest.fixture(scope="session")
def topics_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("corpus") / "topics.txt"
    path.write_text("".join(" ".join(sentence) + "\n" for sentence in topic_sentences(3000)))
    return path
