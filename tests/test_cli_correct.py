import csv
import io
import json
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

from plome_hf.cli import correct
from plome_hf.cli.main import main
from plome_hf.text.edits import Correction, Edit
from plome_hf.text.pieces import split
from plome_hf.text.rules import Rules


class StandIn:
    """Changes every editable 家 to 加, and takes what the pipeline takes."""

    def __init__(self, replacements=None):
        self.rules = Rules(replacements=replacements or {})
        self.loaded = False

    def load(self, args):
        self.loaded = True
        return self

    def __call__(self, text):
        if not isinstance(text, str):
            return self.stream(text)
        found = [piece.offsets[i] for piece in split(text) for i in piece.editable if piece.text[i] == "家"]
        edits = [Edit(start=i, end=i + 1, original="家", corrected="加", score=0.9, kind="sound") for i in found]
        return Correction.from_edits(text, self.rules.merge(text, edits))

    def stream(self, texts):
        pending = []
        for text in texts:
            pending.append(text)
            if sum(map(len, pending)) > 100:
                yield from map(self, pending)
                pending = []
        yield from map(self, pending)


@pytest.fixture
def corrector(monkeypatch, tmp_path):
    stand_in = StandIn({"北大": '北京,"大学"', "嗯": "", "笑": "😀"})
    monkeypatch.setattr(correct, "load_corrector", stand_in.load)
    monkeypatch.chdir(tmp_path)
    return stand_in


@pytest.fixture
def plome(corrector, capsysbinary):
    """Run the command, on a file named `in` if content is given, and return its status, output and messages."""

    def run(*arguments, content=None):
        if content is not None:
            Path("in").write_bytes(content.encode() if isinstance(content, str) else content)
            arguments = ("in", *arguments)
        try:
            status = main(["correct", *arguments])
        except SystemExit as stop:
            status = stop.code
        output, messages = capsysbinary.readouterr()
        return status, output, messages.decode()

    return run


def set_stdin(monkeypatch, raw):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(raw)))


DOCUMENT = "\ufeff1\r\n00:00:01,200 --> 00:00:03,800\r\n<i>参家</i>𠮷\r\r\n\n\x0c参\u200b家\u2028 \t参家"


@pytest.mark.parametrize(
    ("option", "codec"),
    [
        ("utf-8", "utf-8"),
        ("utf-8-sig", "utf-8"),
        ("UTF16", "utf-16-le"),
        ("utf-16", "utf-16-be"),
        ("utf-32", "utf-32-be"),
        ("gb18030", "gb18030"),
    ],
)
def test_a_file_comes_back_byte_for_byte_but_for_the_fixes(plome, option, codec):
    expected = DOCUMENT.replace("家", "加").encode(codec)
    assert plome("--encoding", option, content=DOCUMENT.encode(codec)) == (0, expected, "")
    assert plome("in", "--in-place", "--encoding", option) == (0, b"", "Fixed 3 typos in 1 file.\n")
    assert Path("in").read_bytes() == expected


def test_arbitrary_unicode_comes_back_as_the_corrector_gives_it_whole(plome, corrector):
    rng = random.Random(0)
    common = [*"参家嗯。\r\n\t \ufeff`", "\n```\n"]
    for _ in range(40):
        text = "".join(rng.choice(common) if rng.random() < 0.8 else chr(rng.randrange(0xD800)) for _ in range(150))
        assert plome(content=text)[1].decode() == corrector(text)["corrected_text"]


def test_text_and_standard_input(plome, monkeypatch):
    assert plome("--text", "参家") == (0, "参加\n".encode(), "")
    set_stdin(monkeypatch, io.BytesIO("参家\r\n家".encode()))
    assert plome() == (0, "参加\r\n加".encode(), "")


def test_a_terminal_gets_each_answer_before_the_next_line(plome, monkeypatch, capsysbinary):
    lines, answers = ["参家\n".encode(), b""], []

    class Keyboard(io.RawIOBase):
        readable = isatty = lambda self: True

        def readinto(self, buffer):
            answers.append(capsysbinary.readouterr().out.decode())
            line = lines.pop(0)
            buffer[: len(line)] = line
            return len(line)

    set_stdin(monkeypatch, Keyboard())
    assert plome()[0] == 0
    assert answers == ["", "参加\n"]


def test_a_long_stream_is_written_while_it_is_read(plome, monkeypatch, capsysbinary):
    written = []

    class Pipe(io.BytesIO):
        def readinto(self, buffer):
            written.append(len(capsysbinary.readouterr().out))
            return super().readinto(buffer)

    set_stdin(monkeypatch, Pipe(b"```\n" + b"code\n" * 10_000))
    assert plome()[0] == 0
    assert sum(written) > 49_000


def test_fenced_code_stays_protected_across_lines(plome):
    code = "```\n" + "家\n" * 300 + "```\n"
    assert plome(content=f"家\n{code}家")[1].decode() == f"加\n{code}加"


def test_json_lines_format(plome):
    first, second = map(json.loads, plome("--format", "jsonl", content="\ufeff参家\r\n\n")[1].splitlines())
    edit = {"start": 1, "end": 2, "original": "家", "corrected": "加", "score": 0.9, "kind": "sound"}
    assert first == {"file": "in", "line": 1, "text": "参家", "corrected_text": "参加", "edits": [edit]}
    assert second == {"file": "in", "line": 2, "text": "", "corrected_text": "", "edits": []}


def test_diff_format(plome):
    assert plome("--format", "diff", content="参家\n好\n家")[1].decode() == (
        "--- in\n+++ in\n@@ -1,1 +1,1 @@\n-参家\n+参加\n@@ -3,1 +3,1 @@\n"
        "-家\n\\ No newline at end of file\n+加\n\\ No newline at end of file\n"
    )


def test_a_diff_is_coloured_only_on_a_terminal(plome, monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setattr(sys.stdout.buffer, "isatty", lambda: True)
    assert "\x1b[32m+参\x1b[7m加\x1b[27m\x1b[0m\n" in plome("--format", "diff", content="参家\n")[1].decode()
    monkeypatch.setenv("NO_COLOR", "1")
    assert b"\x1b" not in plome("in", "--format", "diff")[1]


def test_check_reports_and_sets_the_status(plome):
    report = "in:1:2: 家 -> 加 (sound, 0.90): 参[家]\nin:3:1: 家 -> 加 (sound, 0.90): [家]了\n"
    assert plome("--check", content="\ufeff参家\r\n好\r家了") == (1, report.encode(), "Found 2 typos in 1 file.\n")
    assert plome("in", "--check", "--in-place")[:2] == (1, report.encode())
    assert plome("in", "--check") == (0, b"", "")


@pytest.mark.parametrize("name", ["jsonl", "diff", "report"])
def test_control_characters_are_spelt_out(plome, name):
    output = plome("--format", name, content="\x1b[2J\x9b家\x07\u202e\r")[1].decode()
    assert "\\u001b[2J\\u009b" in output
    assert not set(output) & set("\x1b\x9b\x07\u202e\r")


@pytest.mark.parametrize(
    ("column", "template"),
    [
        ("text", 'name,text\n家,参{}\n"家,","""参{}""\n{}"'),
        ("TEXT", '\ufeff"Text";name\r\n参{},好;家\r\n\r\n;\r\n'),
        ("text", "家的表\n\nname\ttext\n家\t参{}\n家\n"),
        ("text", 'name, text\n"家",  "参,{}"\n'),
        ("text", 'name\ttext\n"家\t参{}\n家\t"参{}"了\n'),
        ("text", "text\n好,参{}\n"),
        ("家", "家,b\n{},家\n家,b\n"),
        ("2", "家|参{}\n家|好,{}|家\n家|{}"),
    ],
)
def test_only_the_chosen_column_changes(plome, column, template):
    assert plome("--column", column, content=template.replace("{}", "家")) == (
        0,
        template.replace("{}", "加").encode(),
        "",
    )


def test_a_report_locates_edits_inside_cells(plome):
    report = plome("--column", "b", "--check", content='a,b\n1,"""家\n好家"\n2,家')[1].decode()
    assert [line.split(": ")[0] for line in report.splitlines()] == ["in:2:6", "in:3:2", "in:4:3"]


def test_random_tables_and_json_keep_their_structure(plome, corrector):
    rng = random.Random(0)
    parts = [*'家嗯笑𠮷",;\t\n\\{}:', "北大", "\u2028"]
    rows = [["".join(rng.choices(parts, k=rng.randrange(6))) for _ in "abc"] for _ in range(200)]
    expected = [[a, corrector(b)["corrected_text"], c] for a, b, c in rows]
    for separator in ",;\t":
        table = io.StringIO()
        csv.writer(table, delimiter=separator).writerows(["abc", *rows])
        output = plome("--column", "b", content=table.getvalue())[1].decode()
        assert list(csv.reader(io.StringIO(output, newline=""), delimiter=separator))[1:] == expected
    lines = [json.dumps({"a": {"b": a}, "b": b, "c": c}, ensure_ascii=rng.random() < 0.5) for a, b, c in rows]
    output = plome("--field", "b", content="\n".join(lines))[1]
    assert list(map(json.loads, output.splitlines())) == [{"a": {"b": a}, "b": b, "c": c} for a, b, c in expected]


def test_only_the_chosen_field_changes(plome):
    template = '\ufeff{ "n":1.50, "t" : "\\/参X","u":"家"}\r\n\n{"t":null}\n{"u":"家"}\n{"t":"\\u53C2Y"}'
    content = template.replace("X", "家").replace("Y", "\\u5BB6")
    assert plome("--field", "t", content=content)[1].decode() == template.replace("X", "加").replace("Y", "\\u52a0")


@pytest.mark.parametrize(
    ("arguments", "content", "message"),
    [
        (["missing"], "家", "missing: No such file"),
        (["."], "家", "is a folder"),
        ([], b"ok\n" * 5000 + "参家".encode("gbk"), "in:5001: not valid utf-8; name its encoding with --encoding"),
        (["--encoding", "hex"], "家", "unknown encoding 'hex'"),
        (["--threshold", "50"], "家", "'50' is not a number from 0 to 1"),
        (["--top-k", "0"], "家", "'0' is not a whole number"),
        (["--text", "家"], "家", "not both"),
        (["--in-place"], None, "needs ordinary files"),
        (["--output", "no/out"], "家", "folder that exists"),
        (["in", "--output", "out"], "家", "one file's text"),
        (["--check", "--output", "in"], "家", "would replace an input"),
        (["--separator", ";"], "家", "needs --column"),
        (["--column", "c"], "a,b\n", "no column 'c', only ['a', 'b']"),
        (["--column", "0"], "a,b\n", "no column 0"),
        (["--column", "a"], "a,a\n", "2 columns are named 'a'"),
        (["--column", "2"], "a,b;c\n", "choose with --separator"),
        (["--column", "b"], 'a,b\n1,"家\n2,好\n', "in:2: not valid CSV"),
        (["--column", "b"], "a,b\n1,好,家\n", "in:2: more cells"),
        (["--field", "t"], '{"t":"家"}\n{', "in:2: not valid JSON"),
        (["--field", "t"], '{"text":"家"}', "the first has ['text']"),
        (["--field", "t"], '{"t":["家"]}', "holds a string"),
        (["--field", "t"], '["家"]', "not an object"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_mistakes_are_named_before_the_model_loads(plome, corrector, arguments, content, message):
    status, output, messages = plome(*arguments, content=content)
    assert (status, output, corrector.loaded) == (2, b"", False)
    assert message in messages


def test_in_place_keeps_links_and_permissions_and_spares_clean_files(plome):
    Path("real").write_bytes("参家".encode())
    Path("clean").write_bytes("你好".encode())
    os.chmod("real", 0o640)
    os.symlink("real", "link")
    before = os.stat("clean")
    assert plome("link", "--in-place", "clean")[0] == 0
    assert Path("link").is_symlink() and Path("real").read_bytes() == "参加".encode()
    assert os.stat("real").st_mode & 0o777 == 0o640
    assert (os.stat("clean").st_ino, os.stat("clean").st_mtime_ns) == (before.st_ino, before.st_mtime_ns)
    assert sorted(os.listdir()) == ["clean", "link", "real"]


@pytest.mark.parametrize("name", ["out", "in"])
def test_output(plome, name):
    assert plome("--output", name, content="参家") == (0, b"", "")
    assert Path(name).read_bytes() == "参加".encode()


@pytest.mark.parametrize(("error", "status"), [(KeyboardInterrupt(), 130), (OSError(28, "No space left"), 2)])
def test_a_failure_halfway_loses_nothing(plome, corrector, error, status):
    def fail(texts):
        yield corrector(next(texts))
        raise error

    corrector.stream = fail
    assert plome("--in-place", content="家\n家\n")[0] == status
    assert os.listdir() == ["in"] and Path("in").read_bytes() == "家\n家\n".encode()


def test_a_file_saved_meanwhile_is_not_overwritten(plome, corrector):
    def save(texts):
        yield from map(corrector, texts)
        Path("in").write_bytes(b"newer")
        os.utime("in", (1, 1))

    corrector.stream = save
    assert "changed by something else" in plome("--in-place", content="家")[2]
    assert Path("in").read_bytes() == b"newer"


def test_a_fix_that_the_encoding_lacks_is_named(plome):
    content = "家\n笑".encode("gbk")
    status, _, messages = plome("--in-place", "--encoding", "gbk", content=content)
    assert (status, Path("in").read_bytes()) == (2, content)
    assert "in:2: gbk cannot hold '😀'" in messages


def test_a_closed_pipe_prints_no_traceback():
    program = (
        "import sys; from plome_hf.cli import correct, main\n"
        "correct.load_corrector = lambda args: lambda texts: ({'edits': []} for _ in texts)\n"
        "sys.exit(main.main(['correct', '--text', 'hello']))"
    )
    reader, writer = os.pipe()
    os.close(reader)
    process = subprocess.run(
        [sys.executable, "-c", program], stdout=writer, stderr=subprocess.PIPE, cwd=Path(__file__).parents[1]
    )
    os.close(writer)
    assert (process.returncode, process.stderr) == (141, b"")


def test_help_lists_the_commands(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--help"])
    assert {"correct", "pretrain", "train", "evaluate", "export"} <= set(capsys.readouterr().out.split())
