import argparse
import sys
from unittest.mock import Mock

import pytest

from plome_hf.cli.corrector import add_corrector_arguments, load_corrector
from plome_hf.cli.glossaries import read_protected, read_replacements


@pytest.fixture
def glossary(tmp_path):
    def write(content, name="glossary"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    "content",
    [
        "宜家\n盒马\nApp Store",
        "\ufeff# 品牌\r\n\r\n 宜家\u3000\r\n盒马\r\nApp Store\r\n",
        '"宜家",,\n,,\n盒马,App Store',
        "宜家、盒马，App Store",
        "宜家 10 nz\n盒马 nz\nApp Store",
    ],
)
def test_protected_words_as_people_save_them(glossary, content):
    assert read_protected(glossary(content)) == ["宜家", "盒马", "App Store"]


@pytest.mark.parametrize(
    "content",
    [
        "帐号\t账号\n登陆\t登录",
        "\ufeff帐号,账号,\r\n,,\r\n登陆, 登录,\r\n",
        '"帐号";"账号"\n"登陆";"登录"\n"帐号";"账号"',
        "# 注释\n帐号 账号\n登陆  登录\n",
        "帐号 -> 账号\n登陆 -> 登录",
        "用词表,\n\nWrong,Right\n帐号,账号\n登陆,登录",
        "正确,备注,错误\n账号,财务,帐号\n登录,,登陆",
    ],
)
def test_replacements_as_people_save_them(glossary, content):
    assert read_replacements(glossary(content)) == {"帐号": "账号", "登陆": "登录"}


def test_quotes_hold_separators_and_spell_a_deletion(glossary):
    assert read_replacements(glossary('"a,b",a b\n嗯,""')) == {"a,b": "a b", "嗯": ""}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("帐号,账号\n登陆,", "glossary:2: '登陆,' is not a wrong form and a right form"),
        ("House style\n帐号\t账号", "glossary:1: 'House style' is not"),
        ("帐号,账号\n登陆,登录,注", "glossary:2"),
        ("帐号,账号\n\n帐号,账户", "glossary:3: '帐号' is already replaced by '账号'"),
        ("帐号,账号".encode("gbk"), "save it as UTF-8"),
    ],
)
def test_unclear_replacements_are_refused(glossary, content, message):
    with pytest.raises(ValueError, match=message):
        read_replacements(glossary(content))


def test_only_the_options_given_reach_the_pipeline(glossary, monkeypatch):
    # The whole module, because transformers can swap itself in `sys.modules` and so shed a patched attribute.
    monkeypatch.setitem(sys.modules, "transformers", Mock(pipeline=lambda task, **options: (task, options)))
    parser = argparse.ArgumentParser()
    add_corrector_arguments(parser)
    assert load_corrector(parser.parse_args([])) == ("text-correction", {"model": "plome"})

    arguments = ["--model=m", "--threshold=0", "--no-verify", "--similarity=shape", "--top-k=3", "--device=cpu"]
    arguments += ["--dtype=float32"]
    arguments += ["--protect", str(glossary("宜家", "words")), "--replacements", str(glossary("帐号,账号"))]
    assert load_corrector(parser.parse_args(arguments))[1] == {
        "model": "m",
        "threshold": 0,
        "verify": False,
        "similarity": "shape",
        "top_k": 3,
        "device": "cpu",
        "dtype": "float32",
        "protect": ["宜家"],
        "replacements": {"帐号": "账号"},
    }
    with pytest.raises(ValueError, match="--device gpu is not available"):
        load_corrector(parser.parse_args(["--device", "gpu"]))
