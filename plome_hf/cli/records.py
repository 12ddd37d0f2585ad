"""The unit of a document that is corrected and written back: a line of text, or a row with one chosen cell."""

from collections.abc import Iterator
from dataclasses import dataclass

from plome_hf.cli.inputs import Input
from plome_hf.text.edits import Edit
from plome_hf.text.verbatim import CodeFences


@dataclass
class Record:
    """`raw` is as in the file and starts on `line`. It holds `text` from `start` on, or no text if that is None."""

    line: int
    raw: str
    text: str | None = None
    start: int = 0
    is_code: bool = False

    def offsets(self) -> list[int] | range:
        """The index in `raw` of each character of `text`, and of its end."""
        return range(self.start, self.start + len(self.text or "") + 1)

    def escape(self, text: str) -> str:
        """How `text` is spelt inside `raw`."""
        return text

    def raw_edits(self, edits: list[Edit]) -> list[Edit]:
        """Edits to `text` as edits to `raw`."""
        offsets = self.offsets() if edits else []
        moved = []
        for edit in edits:
            start, end, corrected = offsets[edit["start"]], offsets[edit["end"]], self.escape(edit["corrected"])
            moved.append(edit | {"start": start, "end": end, "original": self.raw[start:end], "corrected": corrected})
        return moved


def text_records(document: Input) -> Iterator[Record]:
    """A record per line. The corrector sees one line at a time, so fenced code is followed here."""
    fences = CodeFences()
    for number, line in enumerate(document.lines, 1):
        start = int(line.startswith("\ufeff"))
        yield Record(number, line, line[start:].rstrip("\r\n"), start, is_code=fences.covers(line))
