"""Ranks look-alikes by three kinds of evidence: printed glyphs, stroke order and shared components."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image, ImageDraw, ImageFont
from rapidfuzz.distance import Indel
from rapidfuzz.process import cdist
from torch.nn import functional

from chaizi.components import split
from plome_hf.characters import tables
from unihan.database import unihan

FONT = "/usr/share/fonts/opentype/noto/NotoSansCJK-Regular.ttc"
SIMPLIFIED_FACE = 2
NEIGHBOURS = 32


def glyph_similarity(characters: Sequence[str]) -> torch.Tensor:
    """Cosines of edge-direction maps, the classic feature of Chinese OCR."""
    font = ImageFont.truetype(FONT, 44, index=SIMPLIFIED_FACE)
    glyphs = []
    for character in characters:
        image = Image.new("L", (48, 48))
        ImageDraw.Draw(image).text((24, 24), character, 255, font, anchor="mm")
        glyphs.append(np.asarray(image))
    down, across = torch.gradient(torch.from_numpy(np.stack(glyphs)).float()[:, None], dim=(2, 3))
    strength, angle = down.hypot(across), down.atan2(across)
    maps = [
        functional.avg_pool2d(strength * (angle - turn * torch.pi / 4).cos().relu() ** 6, 9, 4, 3) for turn in range(8)
    ]
    features = torch.cat(maps, 1).flatten(1).sqrt()
    features = functional.normalize(features - features.mean(0))
    return features @ features.T


def component_similarity(characters: Sequence[str]) -> torch.Tensor:
    """The share of two characters' strokes that lies in their largest common part."""
    phonetic = unihan("DictionaryLikeData")["kPhonetic"]
    sizes = torch.tensor([max(len(tables.strokes(character)), 1) for character in characters])
    holders, series = defaultdict(list), defaultdict(list)
    for index, character in enumerate(characters):
        for part in {character, *split(character)}:
            holders[part].append(index)
        for number in phonetic.get(character, "").split():
            series[number.rstrip("*x")].append(index)

    similarity = torch.zeros(len(characters), len(characters))
    for members in map(torch.tensor, series.values()):
        similarity[members[:, None], members] = 0.6
    for part, indexes in holders.items():
        members = torch.tensor(indexes)
        # Radicals are listed in their full forms (水 for 氵), which overstates them; so does being everywhere.
        size = len(tables.strokes(part)) * (0.5 if len(indexes) > 60 else 1)
        share = (2 * size / (sizes[members, None] + sizes[members])).clamp(max=0.8)
        similarity[members[:, None], members] = share.maximum(similarity[members[:, None], members])
    return similarity


def similar_shapes(characters: Sequence[str]) -> dict[str, list[str]]:
    orders = [tables.strokes(character) or character for character in characters]
    score = glyph_similarity(characters)
    score += 0.45 * torch.from_numpy(cdist(orders, orders, scorer=Indel.normalized_similarity))
    score += 0.3 * component_similarity(characters)
    # People and OCR engines both fall back on characters that they know.
    score += 0.02 * torch.tensor([tables.frequency(character) for character in characters]).clamp(30, 30_000).log()
    score.fill_diagonal_(-torch.inf)
    ranked = score.topk(NEIGHBOURS).indices.tolist()
    return {char: ["".join(characters[i] for i in row)] for char, row in zip(characters, ranked, strict=True)}
