import pickle
import random

import pytest

from plome_hf.text.edits import Edit, apply_edits
from plome_hf.text.rules import Rules


def model_edits(text):
    """A model that changes every 家 to 加."""
    found = [index for index, character in enumerate(text) if character == "家"]
    return [Edit(start=i, end=i + 1, original="家", corrected="加", score=0.9, kind="sound") for i in found]


def correct(text, **options):
    return apply_edits(text, Rules(**options).merge(text, model_edits(text)))


def test_protected_words_never_change_even_when_they_overlap():
    assert correct("大家家具，参家", protect=["大家", "家家", "家具"]) == "大家家具，参加"
    assert correct("一二三家", protect=["一二三", "三家"]) == "一二三家"


@pytest.mark.parametrize("text", ["宜\u200b家居", "<b>宜</b>家居", "宜 家 居"])
def test_a_protected_word_is_known_through_markup(text):
    assert correct(text, protect=["宜家"]) == text


def test_replacements_join_the_edit_list_in_order():
    text = "参家北大，北大"
    edits = Rules(replacements={"北大": "北京大学"}).merge(text, model_edits(text))
    assert [(edit["start"], edit["end"], edit["kind"], edit["score"]) for edit in edits] == [
        (1, 2, "sound", 0.9),
        (2, 4, "replacement", 1.0),
        (5, 7, "replacement", 1.0),
    ]


@pytest.mark.parametrize(
    ("text", "replacements", "expected"),
    [
        ("甲乙丙丁甲乙", {"甲乙": "1", "乙丙丁": "2", "甲": "3"}, "321"),
        ("甲乙", {"甲": "乙", "乙": "甲"}, "乙甲"),
        ("嗯嗯好", {"嗯": ""}, "好"),
        ("参家", {"参家": "参与"}, "参与"),
        ("宜家，一家", {"一家": "宜家"}, "宜家，宜家"),
        ("阿里，阿里巴巴", {"阿里": "阿里巴巴"}, "阿里巴巴，阿里巴巴"),
        ("巴，阿里巴巴", {"巴": "阿里巴巴"}, "阿里巴巴，阿里巴巴"),
        ("蚊帐，帐", {"帐": "账", "蚊帐": "蚊帐"}, "蚊帐，账"),
    ],
)
def test_replacements(text, replacements, expected):
    assert correct(text, replacements=replacements) == expected


def test_protect_wins():
    assert correct("帐号通，帐号", protect=["号通"], replacements={"帐号": "账号"}) == "帐号通，账号"
    text = "https://a.cn/foo foo@a.cn `foo` foo"
    assert correct(text, replacements={"foo": "bar"}) == text[:-3] + "bar"


@pytest.mark.parametrize(
    "expected",
    [
        "见https://example.com/a?b=1请参加",
        "见https://example.com,请参加",
        "见https://example.com/wiki/国家，请参加",
        "见https://example.com/wiki/Go_(国家)请参加",
        "见www.example.com/s?q=国家&p=2 请参加",
        "见example.com/2024年国家报告.pdf请参加",
        "见http://国家.中国/首页，请参加",
        "[参加](https://example.com/国家)参加",
        "请参加a@example.com请参加",
        "参加，家明@example.com",
        "加`家`加``家`家``加`加",
        "加<code>家</code>加",
        "加\r\n```py\r\n家\r\n\r\n家\r\n```\r\n加",
        "````\n```\n家\n```\n家\n````\n加",
        "- ~~~\n  家\n  ~~~\n加\n```\n家",
        "```家```加\n加",
        "~~~~~~~~\n加\n~~~参加\n加",
    ],
)
def test_urls_addresses_and_code_are_protected_but_not_the_prose_around(expected):
    assert correct(expected.replace("加", "家")) == expected


@pytest.mark.parametrize("unit", ["a", "a.", "a@", "`", "` ``", "http://", "中@", "<code>", "> ", "1"])
def test_long_runs_of_near_matches_protect_nothing_else(unit):
    assert correct("家 " + unit * 20_000 + " 家")[-1] == "加"


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"protect": "宜家"}, TypeError, "list of words, not '宜家'"),
        ({"protect": [3]}, TypeError, "protect has 3"),
        ({"protect": [""]}, ValueError, "empty string"),
        ({"replacements": [("a", "b")]}, TypeError, "not a list"),
        ({"replacements": {"": "b"}}, ValueError, "empty string"),
        ({"replacements": {1: "b"}}, TypeError, "replacements has 1"),
        ({"replacements": {"a": None}}, TypeError, "maps 'a' to None"),
    ],
)
def test_bad_rules_are_named(options, error, message):
    with pytest.raises(error, match=message):
        Rules(**options)


def test_rules_can_be_sent_to_another_process():
    assert pickle.loads(pickle.dumps(Rules(["宜家"]))).merge("宜家", model_edits("宜家")) == []


def test_merged_edits_of_arbitrary_unicode_apply_and_spare_protected_words():
    rng = random.Random(0)

    def word(length):
        return "".join(
            rng.choice("家甲乙`\n") if rng.random() < 0.9 else chr(rng.randrange(0x110000)) for _ in range(length)
        )

    for _ in range(500):
        text, protect = word(40), [word(2), word(3)]
        replacements = {word(rng.randint(1, 3)): word(rng.randrange(4)) for _ in range(4)}
        edits = Rules(protect, replacements).merge(text, model_edits(text))
        growth = sum(len(edit["corrected"]) - len(edit["original"]) for edit in edits)
        assert len(apply_edits(text, edits)) == len(text) + growth
        changed = [index for edit in edits for index in range(edit["start"], edit["end"])]
        assert changed == sorted(set(changed))
        for kept in protect:
            starts = [index for index in range(len(text)) if text.startswith(kept, index)]
            assert not {start + shift for start in starts for shift in range(len(kept))} & set(changed)
