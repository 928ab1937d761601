"""L5.8 Causal Masking.

Write causal_mask, the triangle; masked_softmax, which obeys any mask; and causal_attention, which uses
both. Leave rows with no legal place for last.

Not allowed: PyTorch's scaled_dot_product_attention, MultiheadAttention,
multi_head_attention_forward, flex attention and Transformer layers, under any name.
torch.softmax is fine.

The self-check leads you one stage at a time. The fine print is at the end, and can wait.
"""

import math

import torch
from torch import Tensor


def causal_mask(n: int, device: torch.device | str | None = None) -> Tensor:
    """Say which keys each query may look at: itself and the past.

    n: the number of tokens.
    device: where to make the mask. None is the CPU.

    Returns a bool (n, n) tensor, with queries down the rows and keys across.
    True means "may be looked at", and stands where key <= query.

    >>> causal_mask(2)
    tensor([[ True, False],
            [ True,  True]])
    """
    raise NotImplementedError("causal_mask")  # Replace this line.


def masked_softmax(scores: Tensor, mask: Tensor) -> Tensor:
    """Take the softmax over the last dimension, among the legal places only.

    scores: (..., Tk), finite and of any size: a legal score may be far below -1e9, and a masked
        one far above every legal one. (Only the dtype's very lowest number never occurs.)
    mask: a bool tensor that broadcasts to scores. True means "may be looked at".

    Returns a tensor of scores' shape. Masked places get exactly 0, and the legal places of each
    row get the softmax of their own scores. A row with no legal place is all 0, and its gradients
    are finite.

    >>> scores = torch.tensor([[1.0, 1.0, 9.0], [1.0, 2.0, 3.0]])
    >>> masked_softmax(scores, torch.tensor([[True, True, False], [False, False, False]]))
    tensor([[0.5000, 0.5000, 0.0000],
            [0.0000, 0.0000, 0.0000]])
    """
    raise NotImplementedError("masked_softmax")  # Replace this line.


def causal_attention(q: Tensor, k: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
    """Attend so that no token sees a later one.

    q, k: (..., T, d_k). v: (..., T, d_v).

    Returns (output, weights):
    weights: (..., T, T), for each query the softmax of (query . key) / sqrt(d_k) over itself and
        the earlier keys, and exactly 0 for every later key.
    output: (..., T, d_v), for each query the weighted sum of the values.

    Scores may be of any finite size; in half precision, q and k are near 1 in size.

    >>> causal_attention(torch.ones(2, 1), torch.ones(2, 1), torch.tensor([[2.0], [4.0]]))[0]
    tensor([[2.],
            [3.]])
    """
    raise NotImplementedError("causal_attention")  # Replace this line.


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
