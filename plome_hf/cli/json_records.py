"""One field of JSON Lines, found where it lies so that the rest of each line is never rewritten."""

import json
import re
from collections.abc import Iterator

from plome_hf.cli.inputs import Input
from plome_hf.cli.records import Record

_DECODER = json.JSONDecoder()
_BEFORE_KEY = re.compile(r'[\s,]*+(?=")')
_VALUE = re.compile(r"[^\s:]")
_CHARACTER = re.compile(r'\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\.|[^"]')


class _Field(Record):
    def offsets(self) -> list[int]:
        offsets = [self.start]
        while character := _CHARACTER.match(self.raw, offsets[-1]):
            offsets.append(character.end())
        return offsets

    def escape(self, text: str) -> str:
        return json.dumps(text, ensure_ascii=self.raw.removeprefix("\ufeff").isascii())[1:-1]


def json_records(document: Input, field: str) -> Iterator[Record]:
    """A record per line. One whose field is missing, null or a number passes through, but not all may."""
    found, keys = False, None
    for number, line in enumerate(document.lines, 1):
        content, place = line.removeprefix("\ufeff"), f"{document.name}:{number}"
        value = None
        if content.strip():
            members = _load(content, place)
            keys, value = keys or list(members), members.get(field)
        if isinstance(value, list | dict):
            raise ValueError(f"{place}: {field!r} holds {value!r:.40}; --field needs a field that holds a string.")
        if isinstance(value, str):
            found = True
            yield _Field(number, line, value, _value_start(line, field) + 1)
        else:
            yield Record(number, line)
    if keys is not None and not found:
        raise ValueError(f"{document.name}: no line has text in the field {field!r}; the first has {keys!r:.200}.")


def _load(line: str, place: str) -> dict[str, object]:
    try:
        members = json.loads(line)
    except json.JSONDecodeError as error:
        raise ValueError(f"{place}: not valid JSON ({error.msg}); --field needs one JSON object a line.") from None
    if not isinstance(members, dict):
        raise ValueError(f"{place}: {line.strip()!r:.40} is not an object; --field needs one JSON object a line.")
    return members


def _value_start(line: str, field: str) -> int:
    """Where the field's value starts in a valid line. Of repeated keys the last counts, as in `json.loads`."""
    starts, position = {}, line.index("{") + 1
    while before_key := _BEFORE_KEY.match(line, position):
        key, position = _DECODER.raw_decode(line, before_key.end())
        starts[key] = next(_VALUE.finditer(line, position)).start()
        _, position = _DECODER.raw_decode(line, starts[key])
    return starts[field]
