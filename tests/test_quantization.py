import pytest
import torch

from plome_hf.correction import quantization

pytestmark = pytest.mark.skipif(not quantization.supported(), reason="int8 needs AVX2")


@pytest.mark.parametrize("tokens", [1, 4, 40, 512])
@pytest.mark.parametrize("width", [255, 768])
def test_the_largest_inputs_do_not_overflow_int8_products(tokens, width):
    torch.manual_seed(0)
    weight = torch.randn(96, width)
    weight[0], weight[1] = 1, -1
    state = quantization.quantize_linear(weight, torch.zeros(96), torch.randn(200, width))
    inputs = 1e3 * (torch.rand(tokens, width) - 0.1)
    layer = quantization.Int8Linear(state)

    exact = (layer.quantize(inputs).double() - 128) @ state["weight"].double().T * state["scale"] + state["bias"]
    assert layer.quantize(inputs).max() == 255
    torch.testing.assert_close(layer(inputs), exact.float(), rtol=1e-4, atol=1e-2)
