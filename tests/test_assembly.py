import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import torch
from peft import get_peft_model_state_dict
from transformers import AutoConfig, AutoModelForMaskedLM, BertForMaskedLM, pipeline

from plome_hf import PlomeForMaskedLM, add_lora
from plome_hf.correction import quantization
from plome_hf.pretrained.cache import KEPT, cached_folder
from plome_hf.pretrained.delta import DELTA, SHIPPED, assembled, save_delta


@pytest.fixture
def delta(model, tiny_folder, tmp_path):
    """A tiny delta's folder, and the model that it should give."""
    folder = shutil.copytree(tiny_folder, tmp_path / "delta", ignore=shutil.ignore_patterns("model.*"))
    adapted = add_lora(model, rank=4)
    for parameter in adapted.parameters():
        if parameter.requires_grad:
            parameter.data = (parameter.data + torch.randn_like(parameter) * 0.1).half().float()
    save_delta(folder, get_peft_model_state_dict(adapted), PlomeForMaskedLM.from_pretrained(tiny_folder))
    return folder, adapted.merge_and_unload()


@pytest.fixture
def hub():
    """A loopback hub that has nothing, and lists what it is asked for."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

        do_HEAD = do_POST = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", requests
        server.shutdown()


def python(code, *arguments, cwd, **variables):
    command = [sys.executable, "-c", code, *arguments]
    return subprocess.run(command, cwd=cwd, env=os.environ | variables, capture_output=True, text=True, timeout=300)


def test_a_delta_and_a_local_bert_give_the_trained_model(delta, tiny_bert, private_cache, monkeypatch):
    folder, expected = delta
    monkeypatch.setenv("PLOME_BERT", str(tiny_bert))
    torch.testing.assert_close(AutoModelForMaskedLM.from_pretrained(folder).state_dict(), expected.state_dict())


@pytest.mark.skipif(not quantization.supported(), reason="int8 needs AVX2")
def test_an_assembled_model_shares_one_int8_copy_until_it_changes(delta, tiny_bert, private_cache, monkeypatch):
    monkeypatch.setenv("PLOME_BERT", str(tiny_bert))
    monkeypatch.setattr("plome_hf.correction.pipeline._MIN_INT8_WIDTH", 0)
    by_name = pipeline("text-correction", model=str(delta[0]), threshold=0)
    before = by_name("请准时参家会议")
    assert pipeline("text-correction", model=by_name.model, threshold=0)("请准时参家会议") == before
    assert len(list(private_cache.glob("int8/*/int8.safetensors"))) == 1
    by_name.model.bert.encoder.layer[0].output.dense.weight.data *= 100
    assert by_name("请准时参家会议") != before


def test_another_bert_is_refused(delta, tiny_bert, private_cache, monkeypatch, tmp_path):
    BertForMaskedLM(AutoConfig.from_pretrained(tiny_bert)).save_pretrained(tmp_path / "other")
    monkeypatch.setenv("PLOME_BERT", str(tmp_path / "other"))
    with pytest.raises(OSError, match="does not hold the weights"):
        assembled(delta[0])


def test_two_processes_build_once_and_the_name_never_reaches_a_hub(delta, tiny_bert, hub, tmp_path):
    code = """
import sys, pathlib, plome_hf
from transformers import AutoConfig, AutoModelForMaskedLM, AutoTokenizer, pipeline
plome_hf.registration.SHIPPED["plome"] = pathlib.Path(sys.argv[1])
assert AutoModelForMaskedLM.from_pretrained("plome").name_or_path == "plome"
for loader in (AutoConfig, AutoTokenizer, plome_hf.PlomeConfig, plome_hf.PlomeForMaskedLM):
    loader.from_pretrained("plome")
pipeline("fill-mask", model="plome")
assert pipeline("text-correction")("你好") == pipeline("text-correction", model="plome")("你好")
"""
    endpoint, requests = hub
    (tmp_path / "plome").mkdir()  # as a Trainer's output folder might be called
    variables = {"HF_ENDPOINT": endpoint, "HF_HOME": str(tmp_path / "home"), "PLOME_BERT": str(tiny_bert)}
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda _: python(code, delta[0], cwd=tmp_path, **variables), range(2)))
    assert [run.returncode for run in runs] == [0, 0], runs[0].stderr + runs[1].stderr
    assert sum(run.stderr.count("building the model") for run in runs) == 1
    assert requests == []


@pytest.mark.parametrize("imports", ["plome_hf, peft", "peft, plome_hf"])
def test_saving_an_adapter_asks_no_hub(delta, tiny_bert, hub, tmp_path, imports):
    code = f"""
import sys, pathlib, huggingface_hub, {imports}
plome_hf.registration.SHIPPED["plome"] = pathlib.Path(sys.argv[1])
model = plome_hf.PlomeForMaskedLM.from_pretrained("plome")
peft.get_peft_model(model, peft.LoraConfig(target_modules=["query"])).save_pretrained("adapter")
try:
    huggingface_hub.file_exists("someone/else", "config.json")
except huggingface_hub.errors.HfHubHTTPError:
    pass
"""
    endpoint, requests = hub
    run = python(code, delta[0], cwd=tmp_path, HF_ENDPOINT=endpoint, HF_HOME=str(tmp_path), PLOME_BERT=str(tiny_bert))
    assert run.returncode == 0, run.stderr
    assert [path for path in requests if "config.json" in path] == ["/someone/else/resolve/main/config.json"]


def test_without_bert_the_error_says_what_to_download(hub, tmp_path):
    endpoint, requests = hub
    code = "import sys; from plome_hf.cli.main import main; sys.exit(main(['correct', '--text', '你好']))"
    run = python(code, cwd=tmp_path, HF_ENDPOINT=endpoint, HF_HOME=str(tmp_path), PLOME_BERT="")
    assert run.returncode == 2
    assert "PLOME_BERT" in run.stderr and "Traceback" not in run.stderr
    assert requests and all("google-bert/bert-base-chinese" in path for path in requests)


def test_a_local_model_called_plome_wins(tiny_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert AutoConfig.from_pretrained("plome").hidden_size == 768
    shutil.copytree(tiny_folder, "plome")
    assert AutoModelForMaskedLM.from_pretrained("plome").config.hidden_size == 32


def test_a_failed_build_leaves_nothing_and_old_builds_go(private_cache):
    def fail(draft):
        (draft / "half").write_text("x")
        raise OSError("disk full")

    with pytest.raises(OSError, match="disk full"):
        cached_folder("test", "0", "", fail)
    for key in range(KEPT + 2):
        folder = cached_folder("test", str(key), "", lambda draft: (draft / "whole").write_text("x"))
        os.utime(folder, (key, key))
        assert os.listdir(folder) == ["whole"]
    assert sorted(path.parent.name for path in private_cache.glob("test/*/whole")) == ["2", "3", "4", "5"]


def test_the_shipped_delta_is_small():
    assert all((folder / DELTA).stat().st_size <= 25_000_000 for folder in SHIPPED.values())
