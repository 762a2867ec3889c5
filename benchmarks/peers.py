"""A peer's whole job, from text to vectors: peers.py gensim|fasttext CORPUS OUT [NAME=VALUE ...]"""

import ast
import os
import sys
from typing import Any

CORES = len(os.sched_getaffinity(0))


def gensim(corpus: str, out: str, **settings: Any) -> None:
    from gensim.models import Word2Vec

    Word2Vec(corpus_file=corpus, workers=CORES, **settings).wv.save_word2vec_format(out, binary=True)


def fasttext(corpus: str, out: str, **settings: Any) -> None:
    import fasttext

    model = fasttext.train_unsupervised(corpus, thread=CORES, verbose=0, **settings)
    with open(out, "wb") as file:  # noqa: PTH123
        file.write(f"{len(model.words)} {model.get_dimension()}\n".encode())
        file.writelines(word.encode() + b" " + model[word].tobytes() for word in model.words)


if __name__ == "__main__":
    name, corpus, out, *pairs = sys.argv[1:]
    settings = {key: ast.literal_eval(value) for key, value in (pair.split("=") for pair in pairs)}
    {"gensim": gensim, "fasttext": fasttext}[name](corpus, out, **settings)
