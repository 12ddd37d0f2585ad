import bz2
import csv
import gzip
import io
import json
import lzma
import random
from pathlib import Path

import pytest

from plome_hf.training.pair_files import Pair, load_pairs, read_lines, read_pairs

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data" / "pairs"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the public pair files are not in ../shared")

A, B, C = "请准时参家会议。", "请准时参加会议。", "今天天气很好。"
EXPECTED = [Pair(A, (B,)), Pair(C, (C,))]
TSV = f"{A}\t{B}\n{C}\t{C}\n"
RECORDS = [{"source": A, "target": B}, {"source": C, "target": C}]
SGML = f"""<ESSAY title="通知">
<TEXT>
<PASSAGE id="A2-1-1">{A}</PASSAGE>
<PASSAGE id="A2-1-2">{C}</PASSAGE>
</TEXT>
<MISTAKE id="A2-1-1" location="5">
<WRONG>参家</WRONG>
<CORRECTION>参加</CORRECTION>
</MISTAKE>
</ESSAY>
"""
FORMS = {
    "plain.tsv": TSV,
    "header.tsv": "source\ttarget\n" + TSV,
    "joined.tsv": f"source\ttarget\n{A}\t{B}\nsource\ttarget\n{C}\t{C}",
    "empty-rows.tsv": f"\n{A}\t{B}\t\t\n\t\n \n{C}\t{C}\n\n",
    "labelled.tsv": f"1\t{A}\t{B}\n0\t{C}\t{C}\n",
    "quoted.tsv": f'"{A}"\t"{B}"\n"{C}"\t"{C}"\n',
    "plome.txt": f"{' '.join(A)}\t{' '.join(B)}\n{' '.join(C)}\t{' '.join(C)}\n",
    "plain.csv": TSV.replace("\t", ","),
    "padded.csv": "source,target\n" + TSV.replace("\t", ", "),
    "tabs.csv": TSV,
    "semicolons.CSV": "sep=;\n" + ("Source\tTARGET\n" + TSV).replace("\t", ";"),
    "titled.csv": f"会议通知,,\n,,\nid,Correct Text,original_text\n1,{B},{A}\n2,{C},{C}\n",
    "list.json": json.dumps(
        [{"original_text": a, "wrong_ids": [], "correct_text": b} for a, (b,) in EXPECTED], indent=1
    ),
    "lists.json": json.dumps([[A, B], [C, C]]),
    "lists.jsonl": f'["{A}", "{B}"]\n["{C}", "{C}"]\n',
    "records.jsonl": "\n\n".join(map(json.dumps, RECORDS)),
    "records.json": "\n".join(map(json.dumps, RECORDS)),
    "training.sgml": SGML,
}


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_pairs(write, name):
    text = FORMS[name]
    assert list(read_pairs(write(name, text))) == EXPECTED
    assert list(read_pairs(write(name, "\ufeff" + text.replace("\n", "\r\n")), encoding="UTF8")) == EXPECTED
    assert list(read_pairs(write(name + ".gz", gzip.compress(text.encode("gb18030"))), encoding="gb18030")) == EXPECTED


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.tsv", "它来了\t他来了\t她来了\n"),
        ("a.csv", "source,target1,target2,target3\n它来了,他来了,她来了\n"),
        ("a.jsonl", '{"source": "它来了", "targets": ["他来了", "她来了"]}'),
    ],
)
def test_several_targets(write, name, text):
    assert list(read_pairs(write(name, text))) == [Pair("它来了", ("他来了", "她来了"))]


def test_tsv_keeps_quotes_spaces_and_latin_text(write):
    texts = ["Hello, world", '"你好"', '"没有结尾', " 我用 iPhone 15 ", "你 好", "一\u2028行", "null", C]
    path = write("a.tsv", "".join(f"{text}\t{text}\n" for text in texts))
    assert list(read_pairs(path)) == [Pair(text, (text,)) for text in texts]


@pytest.mark.parametrize("seed", range(25))
def test_any_text_survives_a_round_trip(write, seed):
    rng = random.Random(seed)
    sources = ["文字" + "".join(rng.choices("甲乙 a1\"',;|\t\n\\😀。", k=rng.randint(0, 9))) for _ in range(12)]
    rows = [(source, "汉" + source[1:]) for source in sources]
    expected = [Pair(source, (target,)) for source, target in rows]
    for separator in ",;\t":
        table = io.StringIO()
        csv.writer(table, delimiter=separator).writerows([("source", "target"), *rows])
        assert list(read_pairs(write("a.csv", table.getvalue()))) == expected
    assert list(read_pairs(write("a.json", json.dumps(rows, indent=seed % 3 or None)))) == expected


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tsv", f"{TSV}\n{A}\n", r"a.tsv:4: .* has no target"),
        ("a.tsv", f"{TSV}\t{B}\n", r"a.tsv:3: the source is empty"),
        ("a.tsv", "sentence1\tsentence2\n" + TSV, r"a.tsv:1: .* header with unknown names"),
        ("a.tsv", "改前\t之后\n" + TSV, r"a.tsv:1: .* header with unknown names"),
        ("a.tsv", f"{A}\t{B}\t1\n", r"a.tsv:1: '1' does not look like a correction"),
        ("a.tsv", f"{A}\t{C}\n", r"a.tsv:1: .* does not look like a correction"),
        ("a.tsv", "source\tsource\ttarget\n", r"a.tsv:1: two columns are named 'source'"),
        ("a.txt", FORMS["plome.txt"] + TSV.splitlines()[0], r"a.txt:3: most rows have one space"),
        ("a.csv", "source,target\n你好,世介,你好,世界\n", r"a.csv:2: 4 cells under 2 names"),
        ("a.csv", f'source,target\n"{A},{B}\n{C},{C}\n', r"a.csv:2: not valid CSV"),
        ("a.csv", "source,target\n", r"a.csv: holds no pairs"),
        ("a.tsv", "", r"a.tsv: holds no pairs"),
        ("a.tsv", b"source\ttarget\n" + TSV.encode("gbk"), r"a.tsv:2: not utf-8 text.*--encoding"),
        ("a.sgml", SGML.encode("gbk"), r"a.sgml:3: not utf-8 text"),
        ("a.sgml", SGML.replace("</PASSAGE>", "", 1), r"a.sgml:3: cannot read this <PASSAGE>"),
        ("a.jsonl", FORMS["records.json"] + '\n{"source": }', r"a.jsonl:3: not valid JSON"),
        ("a.json", '[\n["甲", "乙"],\n{"a": "甲"}\n]', r"a.json:3: found the keys \['a'\]"),
        ("a.json", '[["甲", "乙"],', r"a.json:1: not valid JSON"),
        ("a.jsonl", '{"source": "甲", "target": 1}', r"a.jsonl:1: 1 is not text"),
        ("a.tsv.xz", lzma.compress(TSV.encode())[:-9], r"a.tsv.xz: cannot be read"),
        ("a.xlsx", b"PK", r"a.xlsx: .*save the pairs as CSV"),
        ("TestInput.txt", f"(pid=A2-1-1)\t{A}", r"needs its truth file"),
        ("TestTruth.txt", "A2-1-1, 5, 加", r"give the input file"),
    ],
    ids=lambda value: value if isinstance(value, str) and value.isascii() else "",
)
def test_bad_files_are_named(write, name, content, message):
    with pytest.raises(ValueError, match=message):
        list(read_pairs(write(name, content)))


def test_bad_arguments(write):
    path = write("a.tsv", TSV)
    with pytest.raises(ValueError, match="Unknown encoding 'utf-9'"):
        load_pairs(path, encoding="utf-9")
    with pytest.raises(ValueError, match="max_length is 0"):
        load_pairs(path, max_length=0)
    with pytest.raises(TypeError, match="its own argument"):
        load_pairs([path])


def test_bakeoff_input_and_truth(write):
    inputs = write("TestInput.txt", f"(pid=A2-1-1)\t{A}\n(pid=A2-1-2)\t{C}")
    truth = write("TestTruth.txt", "A2-1-2, 0 \nA2-1-1, 5, 加")
    assert list(read_pairs(inputs)) == list(read_pairs(truth, inputs)) == EXPECTED
    write("TestTruth.txt", "A2-1-2, 0\nA2-1-1, 9, 加")
    with pytest.raises(ValueError, match="TestTruth.txt:2: .*positions from 1 to 8"):
        list(read_pairs(inputs))
    write("TestTruth.txt", "A2-1-1, 0")
    with pytest.raises(ValueError, match="TestInput.txt:2: passage 'A2-1-2' has no row"):
        list(read_pairs(inputs))


def test_sgml_reports_a_mistake_that_fits_no_passage(write, caplog):
    assert list(read_pairs(write("a.sgml", SGML.replace("<WRONG>参家", "<WRONG>餐家")))) == EXPECTED[1:]
    assert "left out 1 of 2 passages" in caplog.text
    assert "lines 6." in caplog.text


def test_load_pairs_reports_unequal_rows(write, caplog):
    dataset = load_pairs(write("a.tsv", TSV + "我去了了\t我去了\n"), write("b.tsv", "它来了\t他来\t他来了\n"))
    assert list(dataset) == [*RECORDS, {"source": "它来了", "target": "他来了"}]
    assert len(caplog.messages) == 1
    assert "a.tsv: left out 1 of 3 rows" in caplog.text
    with pytest.raises(ValueError, match="no target is as long as its source"):
        load_pairs(write("c.tsv", "我去了了\t我去了\n"))


def test_long_rows_split_at_sentence_ends_then_commas(write):
    text = "他说：“好。”然后，大家都回家去了吗"
    assert list(load_pairs(write("a.tsv", f"{text}\t{text}"), max_length=10)["source"]) == [
        "他说：“好。”",
        "然后，",
        "大家都回家去了吗",
    ]


@pytest.mark.parametrize("seed", range(10))
def test_splitting_loses_nothing(write, seed):
    rng = random.Random(seed)
    source = "".join(rng.choices("甲乙丙丁戊己，。”a ", k=300))
    target, max_length = source.replace("甲", "申"), rng.randint(1, 40)
    columns = load_pairs(write("a.json", json.dumps([[source, target]])), max_length=max_length).to_dict()
    assert ("".join(columns["source"]), "".join(columns["target"])) == (source, target)
    assert all(0 < len(a) == len(b) <= max_length for a, b in zip(*columns.values(), strict=True))


def test_read_lines(write):
    data = f"\ufeff{B}\r\n\r\n \n {C}".encode()
    packers = {"txt": bytes, "xz": lzma.compress, "GZ": gzip.compress, "bz2": bz2.compress}
    paths = [write(f"a.{suffix}", pack(data)) for suffix, pack in packers.items()]
    assert list(read_lines(*paths)) == [B, f" {C}"] * 4
    with pytest.raises(ValueError, match="b.txt:2: not utf-8 text"):
        list(read_lines(write("b.txt", b"ok\n\xff\n")))


@needs_shared
@pytest.mark.parametrize("name", ["lemon/test_car.tsv", "nlpcc2018/test.tsv", "faspell_ocr/dev.tsv"])
def test_public_tables_are_read_as_written(name):
    rows = (SHARED / name).read_text("utf-8").removesuffix("\n").split("\n")
    assert ["\t".join([source, *targets]) for source, targets in read_pairs(SHARED / name)] == rows


@needs_shared
@pytest.mark.parametrize(("folder", "name", "count"), [("Test", "test.tsv", 1100), ("Training", "train.tsv", 2334)])
def test_the_sighan15_release_agrees_with_its_cleaned_copy(folder, name, count):
    pairs = list(read_pairs(*(SHARED / "sighan15/release" / folder).iterdir()))
    cleaned = set(read_pairs(SHARED / "sighan15_trad" / name))
    assert len(pairs) == count
    assert sum(pair not in cleaned for pair in pairs) < 10
