import random

import pytest

from plome_hf.text.pieces import Piece, split
from plome_hf.text.scripts import HAN_CHARACTER


def texts(text, max_length=126):
    return [piece.text for piece in split(text, max_length)]


def editable(text, max_length=126):
    return "".join(text[piece.offsets[index]] for piece in split(text, max_length) for index in piece.editable)


def test_offsets_index_the_original():
    assert list(split("OK\n <i>𠮷a家</i>。")) == [Piece("𠮷a家。", [7, 8, 9, 14], [0, 2])]


@pytest.mark.parametrize("text", ["", " \n", "Hello, 123。", "<img alt='图'>", "明日は図書館で日本語を勉強します。"])
def test_text_with_nothing_editable_gives_no_piece(text):
    assert texts(text) == []


def test_lines_and_tabs_always_cut():
    assert texts("一\r\n二\t三\u2028四\r五") == list("一二三四五")


def test_whole_sentences_are_grouped_and_keep_their_quotes():
    assert texts("好。他说：“走吧！”我们走了。 天黑了", 10) == ["好。他说：“走吧！”", "我们走了。 天黑了"]


def test_a_forced_cut_shows_context_on_both_sides():
    text = "".join(map(chr, range(0x4E00, 0x4E00 + 300)))
    first, middle, last = split(text)
    assert editable(text) == text
    assert (first.editable[0], middle.editable[0], last.editable[0]) == (0, 16, 16)
    assert [len(piece.text) - 1 - piece.editable[-1] for piece in (first, middle, last)] == [16, 16, 0]


@pytest.mark.parametrize(
    ("text", "seen"),
    [
        ("\ufeff参\u200b\u0301\x00\u00ad\ud800家", "参家"),
        ('<font color="#fff">参</font><b>家</b>', "参家"),
        ("<v 张三>参<00:00:01.000>家", "参家"),
        ("{\\an8}别急\\N马上到", "别急 马上到"),
        ("<td>姓名</td><td>年龄</td>", "姓名 年龄"),
        ("**请*参*家**~~会~~_议_", "请参家会议"),
        ("点[这里](https://example.com/a)看", "点这里看"),
        ("我____去，3*4", "我____去，3*4"),
        ("若a<b 并且 c>d", "若a<b 并且 c>d"),
        ("<红楼梦>", "<红楼梦>"),
        ("\u3000 你好 \xa0 世界 ", "你好 世界"),
        ("请 准  时 ， 谢 谢", "请准时，谢谢"),
        ("第 3 章 我们 去 公园", "第 3 章 我们 去 公园"),
        ("见abcdefghijklmnopqrstuvwxyz号", "见abcdevwxyz号"),
    ],
)
def test_the_model_sees_what_a_reader_does(text, seen):
    assert texts(text) == [seen]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("他说：“明日は雨です。傘を持って。”就走了。", "他说就走了"),
        ("「東京大学」に行きます。我也去。", "我也去"),
        ("这句话的意思是去学校：学校へ行く", "这句话的意思是去学校"),
        ("日语里的“ありがとう”是感射", "日语里的是感射"),
        ("日语里的ありがとう是感射", "日语里的是感射"),
        ("我很喜歡ドラえもん這部動畫", "我很喜歡這部動畫"),
        ("奈雪の茶", "奈雪茶"),
        ("東京の天気", ""),
        ("東京タワー", ""),
        ("目的は是非完了したい", ""),
        ("葛\U000e0100城", "城"),
    ],
)
def test_japanese_and_chosen_glyphs_are_not_editable(text, expected):
    assert editable(text) == expected


@pytest.mark.parametrize("unit", ["<a ", '<a b="', "<a b=c", "{\\", "*a", "[a](", "[", "“", " ", "中 ", "。", "_"])
def test_long_runs_of_unclosed_markup_lose_nothing(unit):
    assert editable("始" + unit * 20_000 + "终").replace("中", "") == "始终"


def test_max_length_must_be_positive():
    with pytest.raises(ValueError, match="not 0"):
        texts("你好", 0)


def test_pieces_of_arbitrary_unicode_map_back():
    rng = random.Random(0)
    common = [*"中文字句𠮷。！”“ \t\n\u200b\ufe00のは*_a[]()", "<i>", "<br>", "\\N"]
    for _ in range(500):
        count, max_length = rng.randrange(200), rng.choice([1, 2, 5, 20, 126])
        text = "".join(rng.choice(common) if rng.random() < 0.9 else chr(rng.randrange(0x110000)) for _ in range(count))
        changeable = []
        for piece in split(text, max_length):
            assert piece.editable and len(piece.text) <= max_length and piece.text == piece.text.strip()
            assert piece.offsets == sorted(set(piece.offsets))
            assert all(seen in (text[offset], " ") for seen, offset in zip(piece.text, piece.offsets, strict=True))
            changeable += [piece.offsets[index] for index in piece.editable]
        assert changeable == sorted(set(changeable))
        assert all(HAN_CHARACTER.match(text[offset]) for offset in changeable)


def test_every_han_character_of_plain_text_is_editable_once():
    rng = random.Random(1)
    for _ in range(200):
        text = "".join(rng.choices("中文字句𠮷，。” a1\u200b\n", k=rng.randrange(300)))
        assert editable(text, rng.randrange(1, 40)) == "".join(HAN_CHARACTER.findall(text))
