"""L5.9 Multi-Head Attention.

Write split_heads and merge_heads, and then the layer MultiHeadAttention. Get it right with no mask
first, then add causal, and then key_mask.

Not allowed: PyTorch's scaled_dot_product_attention, MultiheadAttention,
multi_head_attention_forward, flex attention and Transformer layers, under any name.
torch.softmax is fine, and so is reusing your own earlier code.

The self-check leads you one stage at a time. The fine print is at the end, and can wait.
"""

import math

import torch
from torch import Tensor, nn


def split_heads(x: Tensor, n_heads: int) -> Tensor:
    """Deal each token's channels out to the heads.

    x: (B, T, D). n_heads: H, which divides D.

    Returns (B, H, T, D / H). Head h has channels h * D / H up to, but not including, (h + 1) * D / H.

    >>> split_heads(torch.tensor([[[1.0, 2.0, 3.0, 4.0], [5.0, 6.0, 7.0, 8.0]]]), 2)[0].tolist()
    [[[1.0, 2.0], [5.0, 6.0]], [[3.0, 4.0], [7.0, 8.0]]]
    """
    raise NotImplementedError("split_heads")  # Replace this line.


def merge_heads(x: Tensor) -> Tensor:
    """Undo split_heads.

    x: (B, H, T, d).

    Returns (B, T, H * d): for each token, head 0's channels, then head 1's, and so on.

    >>> merge_heads(torch.tensor([[[[1.0, 2.0], [5.0, 6.0]], [[3.0, 4.0], [7.0, 8.0]]]]))[0].tolist()
    [[1.0, 2.0, 3.0, 4.0], [5.0, 6.0, 7.0, 8.0]]
    """
    raise NotImplementedError("merge_heads")  # Replace this line.


class MultiHeadAttention(nn.Module):
    """Several heads of self-attention, side by side.

    Its only parameters are four nn.Linear layers with bias, each from d_model to d_model:
    q_proj, k_proj, v_proj and out_proj. It may keep buffers.
    The constructor raises ValueError unless n_heads divides d_model.

    >>> output, weights = MultiHeadAttention(d_model=6, n_heads=3)(torch.ones(1, 2, 6), causal=True)
    >>> output.shape, weights[0, 0].round(decimals=4).tolist()
    (torch.Size([1, 2, 6]), [[1.0, 0.0], [0.5, 0.5]])
    """

    def __init__(self, d_model: int, n_heads: int) -> None:
        super().__init__()
        raise NotImplementedError("MultiHeadAttention")  # Replace this line.

    def forward(self, x: Tensor, causal: bool = False, key_mask: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Project, split into heads, attend in each, merge, and apply out_proj.

        x: (B, T, D), where D is d_model.
        causal: if True, no query sees a later key.
        key_mask: bool (B, T) or None. True means "may be looked at". It hides keys only: a hidden
            token still looks at the others. With causal, a key must be allowed by both.

        Returns (output, weights):
        weights: (B, H, T, T), in each head the softmax of (query . key) / sqrt(D / H) over the legal
            keys, and exactly 0 for the others. A query with no legal key has all-zero weights, so its
            output is out_proj's bias, and its gradients are finite.
        output: (B, T, D).

        Add no positions, residual or dropout. Scores may be of any finite size; in half precision,
        queries and keys are near 1 in size.
        """
        raise NotImplementedError("MultiHeadAttention")  # Replace this line.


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
