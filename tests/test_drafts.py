import random

import pytest

from plome_hf.text.drafts import Draft
from plome_hf.text.edits import apply_edits
from plome_hf.text.pieces import split
from plome_hf.text.rules import Rules
from plome_hf.text.scripts import HAN_CHARACTER
from plome_hf.text.tags import SWAP_LENGTHS, Tag, as_edit


def revised(text, *rounds):
    """The edits after some rounds, each a dict of place to tag."""
    draft = Draft(next(split(text)))
    for number, tags in enumerate(rounds):
        edits = [as_edit(draft.piece.text, place, Tag(*tag.split()), 0.9 - number / 10) for place, tag in tags.items()]
        draft.apply(filter(draft.allows, edits))
    return draft.edits()


def brief(edits):
    return [(edit["start"], edit["end"], edit["corrected"], edit["kind"]) for edit in edits]


def test_offsets_are_the_originals_after_several_rounds():
    edits = revised("x\n每天去去园公玩", {2: "append 都", 4: "delete"}, {3: "append 要", 5: "swap-1-1"})
    assert brief(edits) == [(4, 4, "都要", "missing"), (5, 8, "公园", "other")]
    assert [edit["score"] for edit in edits] == [0.8, 0.8]


def test_an_edit_that_is_undone_is_none():
    assert revised("我们去公园", {3: "append 了"}, {4: "delete"}) == []


def test_a_text_seen_before_ends_the_rounds():
    draft = Draft(next(split("去公园")))
    assert [draft.apply([as_edit(draft.piece.text, 2, Tag("swap-1-1"))]) for _ in range(2)] == [True, False]


@pytest.mark.parametrize(
    ("text", "tags", "expected"),
    [
        ("们去", {0: "append 我"}, "我们去"),
        ("参<b>会</b>议", {1: "append 加"}, "参<b>加会</b>议"),
        ("<b>开会</b>。", {2: "append 了"}, "<b>开会了</b>。"),
        ("共12，好", {2: "append 个"}, None),
        ("共1个2", {3: "delete"}, None),
        ("我们**我们**去", {3: "delete", 4: "delete"}, None),
        ("我们**去去**玩", {4: "delete"}, "我们**去**玩"),
        ("加<b>参</b>会", {1: "swap-1-1"}, None),
        ("好，我们", {1: "swap-1-1"}, None),
        ("葛\U000e0100。你好", {1: "append 了"}, None),
    ],
)
def test_only_han_text_is_reshaped(text, tags, expected):
    assert apply_edits(text, revised(text, tags)) == (expected or text)


@pytest.mark.parametrize(("place", "kept"), [(0, True), (1, False), (2, False), (4, False), (5, True)])
def test_nothing_is_inserted_in_or_against_a_protected_word(place, kept):
    text = "用华为云开会"
    assert bool(Rules(protect=["华为云"]).merge(text, revised(text, {place: "append 端"}))) == kept


def test_random_rounds_change_han_characters_alone():
    rng = random.Random(0)
    parts = [*"我们去公园的了", "，", "a", "12", " ", "<i>", "</i>", "**", "\u200b", "😀"]
    tags = [Tag("delete"), Tag("append", "加"), Tag("replace", "会"), *map(Tag, SWAP_LENGTHS)]
    changed = 0
    for _ in range(500):
        text = "".join(rng.choices(parts, k=rng.randint(1, 14)))
        for piece in split(text):
            draft = Draft(piece)
            for _ in range(6):
                tag = rng.choice(tags)
                if draft.piece.text:
                    place = rng.randint(tag.operation != "append", len(draft.piece.text))
                    draft.apply(filter(draft.allows, [as_edit(draft.piece.text, place, tag)]))
            edits = draft.edits()
            assert HAN_CHARACTER.sub("", apply_edits(text, edits)) == HAN_CHARACTER.sub("", text)
            assert not any(HAN_CHARACTER.sub("", edit["original"]) for edit in edits)
            changed += bool(edits)
    assert changed > 300
