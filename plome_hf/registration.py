"""Everything that changes transformers: the Auto classes, the "text-correction" task and the name "plome".

transformers has no registry of model names. Left alone, it would ask the Hub for a repository called "plome", and load
a stranger's if there were one. So the few functions that are handed a name first swap ours for the shipped folder.
"""

from collections.abc import Callable
from functools import wraps
from os import PathLike
from pathlib import Path
from typing import Any

from transformers import AutoConfig, AutoModelForMaskedLM, AutoTokenizer, PreTrainedTokenizerFast, pipelines

from plome_hf.correction.pipeline import TextCorrectionPipeline
from plome_hf.models.configuration_plome import PlomeConfig
from plome_hf.models.modeling_plome import PlomeForMaskedLM
from plome_hf.pretrained.delta import DELTA, SHIPPED, assembled

_DOWNLOAD_OPTIONS = ("cache_dir", "token", "local_files_only", "proxies")


def register() -> None:
    if "text-correction" in pipelines.PIPELINE_REGISTRY.supported_tasks:
        return
    AutoConfig.register("plome", PlomeConfig)
    AutoModelForMaskedLM.register(PlomeConfig, PlomeForMaskedLM)
    # A saved model then carries its code, for those who load it without this package.
    PlomeConfig.register_for_auto_class()
    PlomeForMaskedLM.register_for_auto_class("AutoModelForMaskedLM")

    pipelines.PIPELINE_REGISTRY.register_pipeline(
        "text-correction", TextCorrectionPipeline, AutoModelForMaskedLM, {"model": ("plome", None)}, "text"
    )
    # With this mark, a saved pipeline would demand trust_remote_code even where the package is installed.
    delattr(TextCorrectionPipeline, "_registered_impl")

    for loader in (AutoConfig, AutoTokenizer, AutoModelForMaskedLM, PlomeConfig, PreTrainedTokenizerFast):
        _wrap_from_pretrained(loader, lambda name, _: _locate(name))
    _wrap_from_pretrained(PlomeForMaskedLM, _locate_weights)
    # pipeline() calls these with the name before it calls any from_pretrained.
    for helper in ("resolve_revision", "find_adapter_config_file"):
        if hasattr(pipelines, helper):
            setattr(pipelines, helper, _with_alias(getattr(pipelines, helper)))


def _locate(name: Any) -> Any:
    """A local ./plome wins only if it is a model: a Trainer's output folder of that name may not be."""
    return str(SHIPPED) if name == "plome" and not Path("plome/config.json").is_file() else name


def _locate_weights(name: Any, options: dict[str, Any]) -> Any:
    name = _locate(name)
    if isinstance(name, str | PathLike) and Path(name, DELTA).is_file():
        return assembled(Path(name), **{key: options[key] for key in _DOWNLOAD_OPTIONS if key in options})
    return name


def _wrap_from_pretrained(loader: Any, locate: Callable[[Any, dict[str, Any]], Any]) -> None:
    original = loader.from_pretrained.__func__

    @wraps(original)
    def from_pretrained(cls: type, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Any:
        return original(cls, locate(pretrained_model_name_or_path, kwargs), *args, **kwargs)

    loader.from_pretrained = classmethod(from_pretrained)


def _with_alias(function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def wrapper(name: Any, *args: Any, **kwargs: Any) -> Any:
        return function(_locate(name), *args, **kwargs)

    return wrapper
