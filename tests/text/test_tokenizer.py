import subprocess
import sys

import pytest

from tfwv.errors import InputError
from tfwv.text import Tokenizer


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("We do not eat meat.", "we do not eat meat ."),
        ("Don't pay 3.14, or 1,000.5, for sku_123!", "don't pay 3.14 , or 1,000.5 , for sku_123 !"),
        ("'quoted' well-known end.Next", "' quoted ' well - known end . next"),
        ("हिन्दी भाषा।", "हिन्दी भाषा ।"),
        ("ÉCOLE Straße МОСКВА ΟΔΟΣ", "école straße москва οδος"),
        ("cafe\u0301", "caf\xe9"),
        ("a\xa0b\u3000c\td\u2028e\0F", "a b c d e f"),
        ("co\xadoperate ﬁnal don’t \ufeffbom", "cooperate final don't bom"),
        ("می\u200cخواهم", "می\u200cخواهم"),
        ("hi👍🏽👩\u200d💻", "hi 👍🏽 👩\u200d💻"),
    ],
)
def test_unicode_tokens(text, tokens):
    assert Tokenizer().tokenize(text) == tokens.split(" ")


def test_keep_case():
    assert Tokenizer(keep_case=True).tokenize("In Paris.") == ["In", "Paris", "."]


def test_whitespace_changes_nothing():
    tokenizer = Tokenizer("whitespace")
    assert tokenizer.tokenize("Don’t\xa0<unk>\tﬁ.\0x") == ["Don’t", "<unk>", "ﬁ.", "x"]
    assert tokenizer.normalize("Cafe\u0301") == "Cafe\u0301"


def test_normalize_does_not_split():
    assert Tokenizer().normalize("O’Neil-Smith") == "o'neil-smith"


def test_unknown_kind():
    with pytest.raises(InputError, match="'spacy'"):
        Tokenizer("spacy")


def test_text_loads_no_heavy_library():
    code = "import sys, tfwv.text; print({'tensorflow', 'pyarrow', 'fsspec', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
