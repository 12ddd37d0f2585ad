"""Classes of resemblance between an input character and each candidate, and the logit bonus that each earns."""

import torch
from torch import nn

# A class is `sound * SHAPES + shape`, or one of the two that follow them.
UNRELATED, NEAR, FUZZY, OTHER_READING, SAME_SYLLABLE, SAME_TONE = range(6)
UNLIKE, LOOSE, CLOSE = range(3)
SOUNDS, SHAPES = 6, 3
VARIANT = SOUNDS * SHAPES
IDENTICAL = VARIANT + 1
NUM_CLASSES = IDENTICAL + 1

SHARED, SIMPLIFIED, TRADITIONAL = range(3)

MAX_READINGS = 3
MAX_VARIANTS = 3
MAX_LOOK_ALIKES = 48
CLOSE_LOOK_ALIKES = 10


def initial_bonus() -> torch.Tensor:
    """A rough log-likelihood of each class, with which untrained BERT already corrects."""
    by_sound = torch.tensor([0.0, 2.0, 3.5, 4.0, 5.0, 5.3])[:, None]
    by_shape = torch.tensor([0.0, 2.0, 3.5])
    return torch.cat([(by_sound + by_shape * (1 - by_sound / 8)).flatten(), torch.tensor([0.0, 4.0])])


def resembles(classes: torch.Tensor, way: str) -> torch.Tensor:
    """Whether each class is one of like "sound", or of like "shape"."""
    return (classes < VARIANT) & (classes >= SHAPES if way == "sound" else classes % SHAPES != UNLIKE)


def is_confusable(classes: torch.Tensor) -> torch.Tensor:
    """Whether each class is one of the same or a fuzzy sound, or of like shape."""
    return resembles(classes, "shape") | ((classes < VARIANT) & (classes // SHAPES >= FUZZY))


def is_shape_error(classes: torch.Tensor) -> torch.Tensor:
    """A pair that is alike both ways is a sound error, unless the sounds are merely near."""
    return resembles(classes, "shape") & (classes // SHAPES <= NEAR)


class SimilarityTables(nn.Module):
    """Compact tables by token id, from which classes are derived on demand; dense, they would take 54 MB.

    Id 0 pads every table: it is no syllable, and no character.
    """

    def __init__(self, vocab_size: int, num_syllables: int) -> None:
        super().__init__()
        self.readings = nn.Buffer(torch.zeros(vocab_size, MAX_READINGS, dtype=torch.int32))
        self.tones = nn.Buffer(torch.zeros(vocab_size, dtype=torch.uint8))
        self.syllable_relations = nn.Buffer(torch.zeros(num_syllables, num_syllables, dtype=torch.uint8))
        self.look_alikes = nn.Buffer(torch.zeros(vocab_size, MAX_LOOK_ALIKES, dtype=torch.int32))
        self.variants = nn.Buffer(torch.zeros(vocab_size, MAX_VARIANTS, dtype=torch.int32))
        self.scripts = nn.Buffer(torch.zeros(vocab_size, dtype=torch.uint8))

    def forward(self, token_ids: torch.Tensor, candidate_ids: torch.Tensor) -> torch.Tensor:
        """(tokens,) and (candidates,) to uint8 classes (tokens, candidates)."""
        ours, theirs = self.readings[token_ids].long(), self.readings[candidate_ids].long()
        # Candidates come first while rows are looked up, since copying rows is far faster than gathering columns.
        main = self.syllable_relations[ours[:, 0]].T.contiguous()[theirs[:, 0]]
        any_reading = self.syllable_relations[ours].amax(1).T.contiguous()[theirs].amax(1)
        same_tone = (main == SAME_SYLLABLE) & (self.tones[candidate_ids, None] == self.tones[token_ids])
        other_reading = (any_reading == SAME_SYLLABLE).to(main.dtype) * OTHER_READING
        sound = (main + same_tone).maximum(other_reading).maximum(any_reading.clamp(max=NEAR))

        rows = torch.arange(token_ids.shape[0], device=token_ids.device)
        by_token = sound.new_zeros(self.tones.shape[0], token_ids.shape[0])
        by_token[self.look_alikes[token_ids].T, rows] = LOOSE
        by_token[self.look_alikes[token_ids, :CLOSE_LOOK_ALIKES].T, rows] = CLOSE
        by_token[self.variants[token_ids].T, rows] = VARIANT
        by_token[token_ids, rows] = IDENTICAL
        by_token[0] = UNLIKE
        shape = by_token[candidate_ids]
        return (sound * SHAPES * (shape < VARIANT) + shape).T.contiguous()
