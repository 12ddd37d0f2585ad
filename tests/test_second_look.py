import pytest

from plome_hf.correction.second_look import second_look
from plome_hf.text.pieces import split


def edit(start, corrected, score):
    return {"start": start, "corrected": corrected, "score": score}


def look(text, first, second):
    """The edits afterwards, and the text and open characters of each piece that was read again."""
    asked, edits = [], [first]

    def read(pieces):
        asked.extend((piece.text, [piece.text[position] for position in piece.editable]) for piece in pieces)
        return [second]

    second_look(read, list(split(text)), edits)
    return edits[0], asked


@pytest.mark.parametrize("filler", ["", "\u200b" * 5, "</b><b>"])
def test_a_doubt_is_read_again_with_its_neighbour_fixed(filler):
    fix, start = edit(0, "止", 0.9), 2 + len(filler)
    edits, asked = look(f"支咳{filler}妖很苦", [fix, edit(start, "要", 0.1)], [edit(start, "药", 0.8)])
    assert asked == [("止咳妖很苦", ["妖"])]
    assert edits == [fix, edit(start, "药", 0.8)]


def test_a_doubt_that_the_fix_explains_is_dropped():
    assert look("参家会议", [edit(0, "三", 0.5), edit(1, "加", 0.9)], [])[0] == [edit(1, "加", 0.9)]


def test_an_edit_is_no_surer_than_the_fix_that_revealed_it():
    revealed = edit(2, "药", 0.95) | {"alternatives": [{"score": 0.95}, {"score": 0.02}]}
    edits, _ = look("支咳妖很苦", [edit(0, "止", 0.7), edit(2, "药", 0.1)], [revealed])
    assert edits[1] == edit(2, "药", 0.7) | {"alternatives": [{"score": 0.7}, {"score": 0.02}]}


@pytest.mark.parametrize(("fix", "start", "doubt"), [(0.5, 2, 0.3), (0.9, 4, 0.3), (0.9, 2, 0.01), (0.9, 2, 0.8)])
def test_nothing_else_is_read_again(fix, start, doubt):
    first = [edit(0, "止", fix), edit(start, "药", doubt)]
    assert look("支咳妖很苦", list(first), []) == (first, [])
