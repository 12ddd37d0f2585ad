"""Everything that changes transformers: the Auto classes, the "text-correction" task and our models' names.

transformers has no registry of model names. Left alone, it would ask the Hub for a repository called "plome", and load
a stranger's if there were one. So the few functions that are handed a name first swap ours for the shipped folder.
"""

import sys
from collections.abc import Callable
from functools import partial, wraps
from os import PathLike
from pathlib import Path
from typing import Any

import huggingface_hub
from transformers import AutoConfig, AutoModelForMaskedLM, AutoTokenizer, PreTrainedTokenizerFast, pipelines

from plome_hf.correction.pipeline import TextCorrectionPipeline
from plome_hf.correction.snapshot import as_loaded
from plome_hf.models.configuration_plome import PlomeConfig
from plome_hf.models.modeling_plome import PlomeForMaskedLM
from plome_hf.models.modeling_seq2edit import Seq2EditForMaskedLM
from plome_hf.models.modeling_soft_masked import SoftMaskedForMaskedLM
from plome_hf.pretrained.delta import DELTA, DIGEST, SHIPPED, assembled
from plome_hf.pretrained.from_bert import fill_tables
from plome_hf.text.tokens import CharacterIds


def register() -> None:
    if "text-correction" in pipelines.PIPELINE_REGISTRY.supported_tasks:
        return
    for model in (PlomeForMaskedLM, SoftMaskedForMaskedLM, Seq2EditForMaskedLM):
        config = model.config_class
        AutoConfig.register(config.model_type, config)
        AutoModelForMaskedLM.register(config, model)
        # A saved model then carries its code, for those who load it without this package.
        config.register_for_auto_class()
        model.register_for_auto_class("AutoModelForMaskedLM")

    pipelines.PIPELINE_REGISTRY.register_pipeline(
        "text-correction", TextCorrectionPipeline, AutoModelForMaskedLM, {"model": ("plome", None)}, "text"
    )
    # With this mark, a saved pipeline would demand trust_remote_code even where the package is installed.
    delattr(TextCorrectionPipeline, "_registered_impl")

    for loader in (AutoConfig, AutoTokenizer, AutoModelForMaskedLM, PlomeConfig, PreTrainedTokenizerFast):
        _wrap_from_pretrained(loader, _load_by_name)
    _wrap_from_pretrained(PlomeForMaskedLM, _load_model)
    # pipeline() calls these with the name, the first two before any from_pretrained.
    for helper, around in (
        ("resolve_revision", _assemble_early),
        ("find_adapter_config_file", _load_by_name),
        ("load_model", _load_for_pipeline),
    ):
        if hasattr(pipelines, helper):
            setattr(pipelines, helper, partial(around, getattr(pipelines, helper)))
    # At each save, PEFT asks the Hub whether an adapter's base has a config. It may have imported the function already.
    file_exists = partial(_file_exists, huggingface_hub.file_exists)
    for module in (huggingface_hub, sys.modules.get("peft.utils.other")):
        if module:
            vars(module)["file_exists"] = file_exists


def _locate(name: Any) -> Any:
    """A local ./plome wins only if it is a model: a Trainer's output folder of that name may not be."""
    is_ours = isinstance(name, str) and name in SHIPPED and not Path(name, "config.json").is_file()
    return str(SHIPPED[name]) if is_ours else name


def _load_by_name(load: Callable[..., Any], name: Any, /, *args: Any, **options: Any) -> Any:
    return load(_locate(name), *args, **options)


def _file_exists(ask_hub: Callable[..., bool], repo_id: str, filename: str, **options: Any) -> bool:
    return (SHIPPED[repo_id] / filename).is_file() if repo_id in SHIPPED else ask_hub(repo_id, filename, **options)


def _checkpoint(place: Any, options: dict[str, Any]) -> Any:
    """Where the whole weights are: in the cache, if `place` holds a delta."""
    if isinstance(place, str | PathLike) and Path(place, DELTA).is_file():
        return assembled(Path(place), **_hub_options(options))
    return place


def _hub_options(options: dict[str, Any]) -> dict[str, Any]:
    return {key: options[key] for key in ("cache_dir", "token", "local_files_only", "proxies") if key in options}


def _assemble_early(resolve: Callable[..., Any], name: Any, /, *args: Any, **options: Any) -> Any:
    """Later on, pipeline() would retry a failed download and bury its message in tracebacks."""
    _checkpoint(_locate(name), options)
    return resolve(_locate(name), *args, **options)


def _load_for_pipeline(load: Callable[..., Any], name: Any, /, *args: Any, **options: Any) -> Any:
    """Hands on the hash of an assembled model, which saves the pipeline from reading all its weights for it."""
    model, place = load(name, *args, **options), _locate(name)
    if options.get("task") == "text-correction" and (checkpoint := _checkpoint(place, options)) != place:
        as_loaded[model] = (checkpoint / DIGEST).read_text()
    return model


def _load_model(load: Callable[..., Any], name: Any, output_loading_info: bool = False, **options: Any) -> Any:
    """Assembles a delta first. Given a plain BERT, fills in the character tables that it lacks."""
    place = _locate(name)
    checkpoint = _checkpoint(place, options)
    model, report = load(checkpoint, output_loading_info=True, **options)
    if checkpoint != place:
        # PEFT saves this as an adapter's base, so it must not be a path in someone's cache.
        names = {folder: name for name, folder in SHIPPED.items()}
        model.name_or_path = model.config.name_or_path = names.get(Path(place), str(place))
    if "syllable_ids" in report["missing_keys"]:
        fill_tables(model, CharacterIds(AutoTokenizer.from_pretrained(place, **_hub_options(options))).han)
    if "confusion_sets" in report["missing_keys"]:
        model.start_pointer()
    return (model, report) if output_loading_info else model


def _wrap_from_pretrained(loader: Any, around: Callable[..., Any]) -> None:
    original = loader.from_pretrained.__func__

    @wraps(original)
    def from_pretrained(cls: type, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Any:
        def load(name: Any, /, **options: Any) -> Any:
            return original(cls, name, *args, **options)

        return around(load, pretrained_model_name_or_path, **kwargs)

    loader.from_pretrained = classmethod(from_pretrained)
