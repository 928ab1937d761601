"""L5.7 Self-Attention and Position.

Write sinusoidal_positions, the table of position vectors, and SelfAttention, a layer that keeps its own
three matrices. Neither uses the other, so take them in either order.

Not allowed: PyTorch's scaled_dot_product_attention, MultiheadAttention,
multi_head_attention_forward, flex attention and Transformer layers, under any name.
torch.softmax is fine from here on: you have built it.

The self-check leads you one stage at a time. The fine print is at the end, and can wait.
"""

import math

import torch
from torch import Tensor, nn


def sinusoidal_positions(length: int, d_model: int, device: torch.device | str | None = None) -> Tensor:
    """Give each position its own pattern of sines and cosines.

    length: how many positions, counted from 0.
    d_model: an even width.
    device: where to make the table. None is the CPU.

    Returns a float32 (length, d_model) tensor. In the row of position pos,
    column 2i is sin(pos / 10000 ** (2i / d_model)) and column 2i + 1 is the cosine of the same angle.
    Far positions need only be right to 0.001.

    >>> sinusoidal_positions(2, 4)
    tensor([[0.0000, 1.0000, 0.0000, 1.0000],
            [0.8415, 0.5403, 0.0100, 0.9999]])
    """
    ### BEGIN SOLUTION
    positions = torch.arange(length, dtype=torch.float64)
    even_columns = torch.arange(0, d_model, 2, dtype=torch.float64)
    angles = positions[:, None] / 10000 ** (even_columns / d_model)
    table = torch.stack([angles.sin(), angles.cos()], dim=-1).reshape(length, d_model)
    return table.to(device=device, dtype=torch.float32)
    ### END SOLUTION


class SelfAttention(nn.Module):
    """One head of attention, in which a sequence looks at itself.

    Its only parameters are three nn.Linear layers without bias, each from d_model to d_head:
    q_proj, k_proj and v_proj.

    >>> output, weights = SelfAttention(d_model=6, d_head=4)(torch.ones(2, 6))
    >>> output.shape, weights.round(decimals=3).tolist()
    (torch.Size([2, 4]), [[0.5, 0.5], [0.5, 0.5]])
    """

    def __init__(self, d_model: int, d_head: int) -> None:
        super().__init__()
        ### BEGIN SOLUTION
        self.q_proj = nn.Linear(d_model, d_head, bias=False)
        self.k_proj = nn.Linear(d_model, d_head, bias=False)
        self.v_proj = nn.Linear(d_model, d_head, bias=False)
        ### END SOLUTION

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Project x, of shape (..., T, d_model), to queries, keys and values, and attend.

        Returns (output, weights):
        weights: (..., T, T), for each query the softmax over the keys of (query . key) / sqrt(d_head).
        output: (..., T, d_head), for each query the weighted sum of the values.

        Add no positions, mask, residual or dropout. Large scores must not overflow; in half
        precision, queries and keys are near 1 in size.
        """
        ### BEGIN SOLUTION
        q, k, v = self.q_proj(x), self.k_proj(x), self.v_proj(x)
        scores = q @ k.transpose(-2, -1) / math.sqrt(q.shape[-1])
        weights = torch.softmax(scores, dim=-1)
        output = weights @ v
        return output, weights
        ### END SOLUTION


# The fine print
# Everything here takes and returns PyTorch tensors, and follows these rules:
# - It leaves its arguments unchanged, and the same call gives the same result again.
#   (Caching is fine: no caller edits a result.)
# - `...` in a shape stands for any number of leading dimensions, none included.
# - Any size may be 1. Any number of tokens up to 5,100 must work, and any width up to 1,100.
#   Where a result holds an entry for every pair of tokens, that number is 1,100.
# - Inputs need not be contiguous.
# - A floating result has the dtype of its floating input (float16, bfloat16, float32 or float64),
#   is on the input's device, and is as accurate as that dtype allows (for values near 1, to about
#   1e-2, 7e-2, 1e-4 and 1e-9).
#   Half precision is asked for on short sequences only, so a loop may add up in it.
# - Gradients flow to every floating input and parameter. (One that is 0 anyway need not.)
