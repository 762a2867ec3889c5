"""Phrase detection beside gensim's Phrases: python benchmarks/phrases.py CORPUS

Both read the same whitespace-separated text and score by NPMI, which they define alike. tfwv's one call
also joins the phrases and encodes the corpus; gensim's joining is a second pass, timed on its own row.
"""

import argparse
import time

from gensim.models.phrases import Phrases
from gensim.models.word2vec import LineSentence

from tfwv.corpus.corpus import Corpus
from tfwv.text import PhraseSettings

MIN_COUNT, THRESHOLD = 5, 0.5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="a plain UTF-8 text file")
    path = parser.parse_args().corpus

    start = time.perf_counter()
    corpus = Corpus.from_files(
        path, tokenizer="whitespace", phrases=PhraseSettings("npmi", THRESHOLD, MIN_COUNT)
    )
    seconds = time.perf_counter() - start
    assert corpus.vocabulary.phrases is not None
    ours = {"_".join(pair) for pair in corpus.vocabulary.phrases.pairs}

    start = time.perf_counter()
    peer = Phrases(LineSentence(path), min_count=MIN_COUNT, threshold=THRESHOLD, scoring="npmi").freeze()
    detecting = time.perf_counter() - start
    for _ in peer[LineSentence(path)]:
        pass
    joining = time.perf_counter() - start
    theirs = set(peer.phrasegrams)

    print("| | seconds | × tfwv's time | phrases |\n| --- | --- | --- | --- |")
    for name, elapsed, found in (
        ("tfwv: detect, join and encode", seconds, ours),
        ("gensim: detect", detecting, theirs),
        ("gensim: detect and join", joining, theirs),
    ):
        print(f"| {name} | {elapsed:.1f} | {elapsed / seconds:.1f} | {len(found):,} |")
    print(f"\n{len(ours & theirs):,} phrases are found by both.")


if __name__ == "__main__":
    main()
