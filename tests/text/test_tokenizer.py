import subprocess
import sys

import pytest

from tfwv.errors import InputError
from tfwv.text import Tokenizer

SCOTLAND = "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f"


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
        (f"🇫🇷🇩🇪a{SCOTLAND}!", f"🇫🇷 🇩🇪 a {SCOTLAND} !"),
        (
            "L’homme qu'il aime jusqu'à l'été, aujourd'hui",
            "l' homme qu' il aime jusqu' à l' été , aujourd'hui",
        ),
        ("dell'arte un'altra", "dell' arte un' altra"),
        ("O'Neil's c'mon all's 'd' I'm ma'am", "o'neil's c'mon all's ' d ' i'm ma'am"),
        ("İstanbul I\u0307STANBUL i\u0307stanbul", "istanbul istanbul istanbul"),
    ],
)
def test_unicode_tokens(text, tokens):
    assert Tokenizer().tokenize(text) == tokens.split(" ")


@pytest.mark.parametrize(
    ("kind", "text", "tokens"),
    [
        ("social", "@Ann_1: #Café2024, $TSLA!", "@ann_1 : #café2024 , $tsla !"),
        ("social", "(see https://a.org/x_(y)?q=1&r=2).", "( see https://a.org/x_(y)?q=1&r=2 ) ."),
        ("social", "www.a.fr, bit.ly/3x t.co/a1 ab.com.", "www.a.fr , bit.ly/3x t.co/a1 ab.com ."),
        ("social", "a.b+c@mail.co.uk.", "a.b+c@mail.co.uk ."),
        ("social", "ok:) :-( ;P :'( <3 ^_^ -_- :/", "ok :) :-( ;p :'( <3 ^_^ -_- :/"),
        ("social", "note:please <30 12:30 end.Next", "note : please < 30 12 : 30 end . next"),
        ("cjk", "我用Python3.12写代码。", "我 用 python3.12 写 代 码 。"),
        ("cjk", "コーヒーか\u3099好き 한국 น้ำ", "コ ー ヒ ー が 好 き 한 국 น้ ำ"),
    ],
)
def test_named_tokenizers(kind, text, tokens):
    assert Tokenizer(kind).tokenize(text) == tokens.split(" ")


def test_a_pattern_is_matched_in_normalized_text():
    assert Tokenizer(token_pattern=r"(?u)\b\w\w+\b").tokenize("A CAFE\u0301, ﬁne") == ["café", "fine"]
    assert Tokenizer(token_pattern=r"(\w)+(-\w+)*").tokenize("well-known!") == ["well-known"]
    tags = Tokenizer(token_pattern="[^,]+", keep_case=True)
    assert tags.tokenize("New York, Rome, ") == ["New York", "Rome"]
    assert tags.spans_spaces
    assert not Tokenizer(token_pattern=r"\S+").spans_spaces


@pytest.mark.parametrize(
    "pattern", ["(", "a*", "^a", "a(?=b)", r"(a)\1", "a++", "a{1,999}", r"a\B", "(?i:a)"]
)
def test_a_pattern_that_tensorflow_would_read_otherwise_is_refused(pattern):
    with pytest.raises(InputError, match="token_pattern"):
        Tokenizer(token_pattern=pattern)


def test_a_stored_tokenizer_keeps_its_rules():
    released = Tokenizer.from_config({"kind": "unicode", "keep_case": False})
    assert released.tokenize("l'homme İz 🇫🇷") == ["l'homme", "i\u0307z", "🇫", "🇷"]
    for tokenizer in (released, Tokenizer(), Tokenizer("cjk"), Tokenizer(token_pattern="a+")):
        assert Tokenizer.from_config(tokenizer.get_config()) == tokenizer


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
