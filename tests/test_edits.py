import json
import pickle

import pytest

from plome_hf.text.edits import Correction, Edit, apply_edits


def edit(start, original, corrected, kind="sound"):
    return Edit(start=start, end=start + len(original), original=original, corrected=corrected, score=0.9, kind=kind)


def test_edits_of_any_length_apply_in_any_order():
    assert (
        apply_edits("𠮷参家的的会", [edit(5, "会", "会议"), edit(2, "家", "加"), edit(3, "的的", "")]) == "𠮷参加会议"
    )


@pytest.mark.parametrize(
    ("edits", "message"),
    [
        ([edit(0, "家", "加")], "expects '家', but the text has '参'"),
        ([edit(5, "", "加")], "5:5"),
        ([edit(0, "参家", "参加"), edit(1, "家", "加")], "overlaps"),
    ],
)
def test_edits_that_do_not_fit_are_refused(edits, message):
    with pytest.raises(ValueError, match=message):
        apply_edits("参家", edits)


def test_a_correction_is_stored_as_a_plain_dict():
    correction = Correction.from_edits("参家", iter([edit(1, "家", "加")]))
    expected = {"corrected_text": "参加", "edits": [edit(1, "家", "加")]}
    unpickled = pickle.loads(pickle.dumps(correction))
    assert correction == json.loads(json.dumps(correction)) == unpickled == expected
    assert type(unpickled) is dict


def test_a_notebook_shows_edits_highlighted_and_escaped():
    html = Correction.from_edits("<script>参家", [edit(9, "家", "<b>", kind='"><x')])._repr_html_()
    assert "&lt;script&gt;参<del" in html
    assert ">家</del>" in html and ">&lt;b&gt;</ins>" in html
    assert "<x" not in html
