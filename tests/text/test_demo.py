from tfwv.text.demo import docstrings


def test_docstrings_are_a_corpus_of_prose():
    paragraphs = list(docstrings())
    assert sum(len(paragraph.split()) for paragraph in paragraphs) > 1_000_000
    assert "Optimizer that implements the Adam algorithm." in paragraphs
    assert not any("\n" in paragraph for paragraph in paragraphs)
