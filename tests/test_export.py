import pytest
import torch

from plome_hf.cli.main import main

pytest.importorskip("onnxscript", reason="needs the onnx extra")


def test_the_export_gives_the_models_logits_and_corrects(model, tokenizer, tmp_path):
    from examples.correct_with_onnx import Tokenizer, correct, onnxruntime

    for parameter in model.parameters():
        parameter.data += torch.randn_like(parameter) * 0.1
    for part in (model, tokenizer):
        part.save_pretrained(tmp_path / "model")
    command = ["export", "--model", str(tmp_path / "model"), "--output", str(tmp_path / "onnx")]
    assert main(command) == 0
    assert main(command) == 2

    session = onnxruntime.InferenceSession(tmp_path / "onnx" / "model.onnx")
    inputs = tokenizer(["请准时参家会议，ok", "你[MASK]", "好"], padding=True, return_tensors="pt")
    expected = model(**inputs).logits
    (logits,) = session.run(None, {name: inputs[name].numpy() for name in ("input_ids", "attention_mask")})
    torch.testing.assert_close(torch.from_numpy(logits), expected, atol=1e-4, rtol=1e-4)

    fixed = correct(session, Tokenizer.from_file(str(tmp_path / "onnx" / "tokenizer.json")), "请准时参家会议，OK", 0)
    assert fixed == tokenizer.decode(expected[0, 1:8].argmax(-1)) + "，OK"
