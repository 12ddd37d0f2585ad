"""The folder that a run writes: never someone else's, resumable while unfinished, and a plain model at the end."""

import shutil
from pathlib import Path

from huggingface_hub import ModelCard, ModelCardData
from transformers import PreTrainedTokenizerBase

from plome_hf.models.modeling_plome import PlomeForMaskedLM

_CARD = """---
{metadata}
---

# {name}

A Chinese text corrector: PLOME (Liu et al., ACL 2021) as reimplemented by `plome_hf`. {description}

```python
import plome_hf
from transformers import pipeline

pipeline("text-correction", model="{name}")("请准时参家会议。")
```

Without the package, `AutoModelForMaskedLM.from_pretrained("{name}", trust_remote_code=True)` loads the model alone.
"""


class OutputFolder:
    """Refuses a folder that has files in it, unless they are this same run, unfinished, or `overwrite` is set.

    Args:
        run: A digest of the data and settings.
    """

    def __init__(self, path: Path, run: str, overwrite: bool) -> None:
        self.path = path
        self._unfinished = path / "unfinished"
        self.checkpoints = self._unfinished / run
        if path.exists() and not path.is_dir():
            raise ValueError(f"{path} is a file; name a folder.")
        # Empty folders do not count: a run that failed before its first checkpoint leaves some.
        if not (overwrite or self.checkpoints.is_dir()) and any(not entry.is_dir() for entry in path.rglob("*")):
            what = "an unfinished run with other data or settings" if self._unfinished.exists() else "files"
            raise ValueError(f"{path} holds {what}; name another folder, or pass --overwrite.")

    def finish(self, model: PlomeForMaskedLM, tokenizer: PreTrainedTokenizerBase, description: str) -> None:
        """Saves beside the checkpoints first, so that a kill or a full disk leaves the run resumable."""
        draft = self.checkpoints / "model"
        model.save_pretrained(draft)
        tokenizer.save_pretrained(draft)
        metadata = ModelCardData(
            language="zh", library_name="transformers", pipeline_tag="fill-mask", tags=["plome", "spelling-correction"]
        )
        card = _CARD.format(metadata=metadata.to_yaml(), name=self.path.resolve().name, description=description)
        ModelCard(card).save(draft / "README.md")
        for file in draft.iterdir():
            file.replace(self.path / file.name)
        shutil.rmtree(self.checkpoints)
        if not any(self._unfinished.iterdir()):
            self._unfinished.rmdir()
