"""What `plome correct` can print for each record, besides the corrected text."""

import json
import re
from dataclasses import dataclass

from plome_hf.cli.records import Record
from plome_hf.cli.terminal import printable
from plome_hf.text.edits import Edit, apply_edits, segments

_CONTEXT = 10  # characters quoted on each side of a reported edit
_LINE_END = re.compile(r"(\r\n?|\n)")
_RED, _GREEN, _CYAN, _RESET = "\x1b[31m", "\x1b[32m", "\x1b[36m", "\x1b[0m"
_REVERSE, _UNREVERSE = "\x1b[7m", "\x1b[27m"


@dataclass
class Format:
    """Renders the records of one document, in order."""

    name: str
    colour: bool = False

    def render(self, record: Record, edits: list[Edit]) -> str:
        """The record as it was in the file, but for the edits."""
        return apply_edits(record.raw, record.raw_edits(edits))

    def _paint(self, text: str, style: str, after: str = _RESET) -> str:
        return style + text + after if self.colour else text


class JsonLines(Format):
    """An object for every line or cell, whether it changed or not."""

    def render(self, record: Record, edits: list[Edit]) -> str:
        if record.text is None:
            return ""
        place = {"file": self.name, "line": record.line}
        result = {"text": record.text, "corrected_text": apply_edits(record.text, edits), "edits": edits}
        return printable(json.dumps(place | result, ensure_ascii=False)) + "\n"


class Report(Format):
    """A `file:line:column` line for every edit."""

    def render(self, record: Record, edits: list[Edit]) -> str:
        if not edits:
            return ""
        text, offsets, lines = record.text or "", record.offsets(), []
        line, line_start, seen = record.line, int(record.raw.startswith("\ufeff")), 0
        for edit in edits:
            offset = offsets[edit["start"]]
            for end in _LINE_END.finditer(record.raw, seen, offset):  # a quoted cell can span lines
                line, line_start = line + 1, end.end()
            seen = offset
            original = self._paint(printable(edit["original"]) or '""', _RED)
            corrected = self._paint(printable(edit["corrected"]) or '""', _GREEN)
            notes = f"{edit['kind']}, {edit['score']:.2f}"
            if others := [other for other in edit.get("alternatives", []) if other["corrected"] != edit["corrected"]]:
                notes += "; or " + ", ".join(f"{other['corrected']} {other['score']:.2f}" for other in others)
            before = printable(text[max(0, edit["start"] - _CONTEXT) : edit["start"]])
            after = printable(text[edit["end"] : edit["end"] + _CONTEXT])
            place = f"{printable(self.name)}:{line}:{offset - line_start + 1}"
            lines.append(f"{place}: {original} -> {corrected} ({notes}): {before}[{original}]{after}\n")
        return "".join(lines)


@dataclass
class Diff(Format):
    """A unified diff with no lines of context."""

    started: bool = False
    added_lines: int = 0

    def render(self, record: Record, edits: list[Edit]) -> str:
        if not edits:
            return ""
        parts = list(segments(record.raw, record.raw_edits(edits)))
        old, new = self._side(parts, corrected=False), self._side(parts, corrected=True)
        title = "" if self.started else f"--- {printable(self.name)}\n+++ {printable(self.name)}\n"
        hunk = f"@@ -{record.line},{len(old)} +{record.line + self.added_lines},{len(new)} @@"
        self.started = True
        self.added_lines += len(new) - len(old)
        return "".join([title, self._paint(hunk, _CYAN), "\n", *old, *new])

    def _side(self, parts: list[str | Edit], *, corrected: bool) -> list[str]:
        """The lines before or after the edits, with the edited characters standing out."""
        sign, style = ("+", _GREEN) if corrected else ("-", _RED)
        lines: list[str] = []
        pending: list[str] = []
        for part in parts:
            text = part if isinstance(part, str) else part["corrected"] if corrected else part["original"]
            for piece in filter(None, _LINE_END.split(text)):
                if _LINE_END.match(piece):
                    # `patch` needs CRLF kept, but a lone CR would let the next line overwrite this one.
                    lines.append(self._paint(sign + "".join(pending), style) + ("\n" if piece == "\r" else piece))
                    pending = []
                else:
                    piece = printable(piece)
                    pending.append(piece if isinstance(part, str) else self._paint(piece, _REVERSE, _UNREVERSE))
        if pending:
            lines.append(self._paint(sign + "".join(pending), style) + "\n\\ No newline at end of file\n")
        return lines


FORMATS: dict[str, type[Format]] = {"text": Format, "jsonl": JsonLines, "diff": Diff, "report": Report}
