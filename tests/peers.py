"""gensim as an oracle. It does not build on Python 3.14, so `.ci/older` runs the tests that call it."""

import pytest


def gensim_models():
    return pytest.importorskip("gensim.models", reason="gensim needs Python 3.13: .ci/older")


def datapath(name):
    """A file that gensim ships."""
    gensim_models()
    from gensim.test import utils

    return utils.datapath(name)
