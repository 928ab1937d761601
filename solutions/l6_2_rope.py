"""L6.2 Rotary Positions.

Write rope, which turns each pair of a token's channels by an angle that grows with its position.
Make the table of angles first, with a row for each token and a column for each pair, and print it.

The self-check leads you one stage at a time. The fine print is at the end, and can wait.
"""

import math

import torch
from torch import Tensor


def rope(x: Tensor, positions: Tensor, base: float = 10000.0) -> Tensor:
    """Turn queries or keys according to their positions.

    x: (..., T, d), where d is even.
    positions: int64 (T,), on x's device: each token's position, from 0 to 10,000. They may come in
        any order, and may repeat.
    base: from 2 to 1,000,000. The larger it is, the slower the later pairs turn.

    Returns (..., T, d). For i from 0 to d/2 - 1, channels i and i + d/2 are a pair (a, b).
    Its angle, in radians, is position * base ** (-2 * i / d), and the same two channels
    of the result hold (a * cos - b * sin, b * cos + a * sin).

    Half precision cannot hold a large angle, so work the angles out in a wider dtype. float64
    always does. float32 does too, unless x is float64: past position 100, the result need be
    right only to about 2e-2 (7e-2 in bfloat16).

    >>> x = torch.tensor([[1.0, 1.0, 0.0, 0.0], [1.0, 1.0, 0.0, 0.0]])
    >>> rope(x, torch.tensor([0, 1]), base=100.0)  # At position 1, the angles are 1 and 0.1.
    tensor([[1.0000, 1.0000, 0.0000, 0.0000],
            [0.5403, 0.9950, 0.8415, 0.0998]])
    """
    ### BEGIN SOLUTION
    d = x.shape[-1]
    rates = base ** (torch.arange(0, d, 2, dtype=torch.float64, device=x.device) / -d)
    angles = positions[:, None] * rates
    cos, sin = angles.cos().to(x.dtype), angles.sin().to(x.dtype)
    a, b = x.chunk(2, dim=-1)
    return torch.cat([a * cos - b * sin, b * cos + a * sin], dim=-1)
    ### END SOLUTION


# The fine print
# Everything takes and returns PyTorch tensors, and:
# - It leaves its arguments unchanged, and the same call gives the same result again.
# - `...` in a shape stands for any number of leading dimensions, none included.
# - There may be from 1 to 1,100 tokens, and from 2 to 256 channels.
# - Inputs need not be contiguous.
# - A floating result has the dtype of its floating input (float16, bfloat16, float32 or float64),
#   is on the input's device, and is as accurate as that dtype allows (for values near 1, to about
#   1e-2, 7e-2, 1e-4 and 1e-9). Half precision is asked for on a few tokens, with numbers near 1.
# - Gradients flow to x.
