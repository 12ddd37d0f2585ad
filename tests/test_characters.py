import math

import pytest

from plome_hf.characters import lexicon, mistakes, tables
from plome_hf.characters.confusion import ConfusionSets
from plome_hf.characters.sounds import Sound, relation


def test_readings():
    assert tables.readings("绿")[0] == "lv4"
    assert tables.syllables("长") == ["zhang", "chang"]
    assert tables.readings("a") == []


def test_strokes_are_in_mainland_order_and_chaizi_differs():
    assert tables.strokes("锭") == "3111544512134"
    assert tables.strokes("日") == "2511"
    assert tables.components("明") == "日月"
    assert tables.chaizi_strokes("河") != tables.strokes("河")


def test_scripts():
    assert [tables.script(char) for char in "体體后人"] == ["simplified", "traditional", "shared", "shared"]
    assert "".join(map(tables.simplified, "體後后人")) == "体后后人"
    assert "".join(map(tables.traditional, "体后人")) == "體后人"


def test_every_vocabulary_character_has_strokes_and_look_alikes():
    characters = tables.read_table("shapes")
    assert len(characters) == 7323
    assert all(tables.strokes(char) and len(set(tables.similar_shapes(char)) - {char}) == 32 for char in characters)
    assert {char for char in characters if not tables.readings(char)} <= {"㗎"}


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("jia", "jia", Sound.SAME),
        ("zhang", "zan", Sound.FUZZY),
        ("nan", "lan", Sound.FUZZY),
        ("jia", "jian", Sound.NEAR),
        ("shi", "xi", Sound.NEAR),
        ("ma", "ting", Sound.UNRELATED),
    ],
)
def test_sound_relations_are_symmetric(first, second, expected):
    assert relation(first, second) == relation(second, first) == expected


def test_confusion_sets_stay_in_the_vocabulary_and_leave_out_other_forms():
    sets = ConfusionSets("己已记几机体體提")
    assert sets.by_shape("己") == ["已", "记"]
    assert set(sets.by_sound("己")) == set("记几机")
    assert sets.by_sound("体") == ["提"]


def test_usage_finds_words_on_either_side_and_in_either_script():
    wrong, right = lexicon.usage("参家", 1, "家加")
    assert wrong[1:] == (0, 0) and right[1] > 0
    assert lexicon.usage("參家", 1, "加") == [right]
    assert lexicon.usage("破不及待", 0, "迫")[0][2] > 0


def test_the_common_mistakes_are_one_for_one():
    listed = mistakes.common_mistakes()
    assert "布署" in listed["部署"]
    assert [meant for meant, forms in listed.items() if meant in forms or set(map(len, forms)) != {len(meant)}] == []


@pytest.mark.parametrize(
    ("text", "index", "meant", "is_listed"),
    [
        ("布署", 0, "部", True),
        ("我们重新布署了", 4, "部", True),
        ("布料", 0, "部", False),
        ("他們唇槍舌箭", 5, "劍", True),
        ("舌箭", 1, "剑", False),
    ],
)
def test_precedents_count_the_pair_and_recognise_the_word(text, index, meant, is_listed):
    (count, listed), *others = mistakes.precedents(text, index, [meant, text[index], "猫", ""])
    assert count >= math.log(2) and listed == is_listed
    assert others == [(0, False)] * 3
