from pathlib import Path
from xml.etree import ElementTree

import pytest

from plome_hf.characters import tables

nbformat = pytest.importorskip("nbformat")
nbclient = pytest.importorskip("nbclient")
pytest.importorskip("ipykernel")
pytest.importorskip("sklearn")


@pytest.fixture
def notebook():
    return nbformat.read(Path(__file__).parents[1] / "examples" / "quick_start.ipynb", as_version=4)


def test_it_is_stored_without_outputs(notebook):
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)


@pytest.mark.weights
def test_it_runs_and_shows_what_it_says(notebook, tmp_path):
    nbclient.NotebookClient(notebook, timeout=None, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any(">加</ins>" in data.get("text/html", "") for data in shown)
    # Once from `apply_edits`, and once from the model's own logits.
    assert [data.get("text/plain") for data in shown].count("'请准时参加会议。'") == 2

    pictures = [ElementTree.fromstring(data["image/svg+xml"]) for data in shown if "image/svg+xml" in data]
    sounds, shapes = ([label.text for label in picture.findall("{*}text")] for picture in pictures)
    assert (sounds[0], shapes[0]) == ("ding", "锭")
    assert len(set(sounds)) == len(set(shapes)) == 31
    assert all(sound.startswith("d") or sound.endswith("ng") for sound in sounds[1:11])
    assert sum(tables.strokes(shape).endswith(tables.strokes("定")) for shape in shapes[1:6]) >= 3
