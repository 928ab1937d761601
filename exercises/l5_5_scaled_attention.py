"""L5.5 Scaled Dot-Product Attention.

Write softmax again, now in PyTorch, and then attention itself: score, scale, softmax, blend.

Not allowed: a library's softmax, log-softmax or softmin, and
PyTorch's scaled_dot_product_attention, MultiheadAttention,
multi_head_attention_forward, flex attention and Transformer layers, under any name.

The self-check leads you one stage at a time. The fine print is at the end, and can wait.
"""

import math

import torch
from torch import Tensor


def softmax(x: Tensor, dim: int = -1) -> Tensor:
    """Turn scores into shares: each is exp(score) over the total of exp(score) along `dim`.

    x: a floating tensor with any number of dimensions.
    dim: the dimension along which the shares sum to 1.

    Returns a tensor of x's shape. It is right for finite scores of any size: 1000 and -1000 as much as 1.
    A score of -inf gets exactly 0. Every row has at least one finite score.

    >>> softmax(torch.tensor([1.0, 3.0]).log())
    tensor([0.2500, 0.7500])
    """
    raise NotImplementedError("softmax")  # Replace this line.


def scaled_dot_product_attention(q: Tensor, k: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
    """Let every query blend the values, by how well it matches each key.

    q: (..., Tq, d_k). k: (..., Tk, d_k). v: (..., Tk, d_v).

    Returns (output, weights):
    weights: (..., Tq, Tk), for each query the softmax over the keys of (query . key) / sqrt(d_k).
    output: (..., Tq, d_v), for each query the weighted sum of the values.

    There is no mask and no dropout. Large scores must not overflow; in half precision,
    q and k are near 1 in size.

    >>> q, k = torch.ones(1, 4), torch.tensor([[0.0] * 4, [math.log(3) / 2] * 4])
    >>> scaled_dot_product_attention(q, k, torch.tensor([[0.0], [1.0]]))
    (tensor([[0.7500]]), tensor([[0.2500, 0.7500]]))
    """
    raise NotImplementedError("scaled_dot_product_attention")  # Replace this line.


# The fine print
# Everything here takes and returns PyTorch tensors, and follows these rules:
# - It leaves its arguments unchanged, and the same call gives the same result again.
#   (Caching is fine: no caller edits a result.)
# - `...` in a shape stands for any number of leading dimensions, none included.
# - Any size may be 1. Any number of tokens up to 5,100 must work, and any width up to 1,100.
# - Inputs need not be contiguous.
# - A floating result has the dtype of its floating input (float16, bfloat16, float32 or float64),
#   is on the input's device, and is as accurate as that dtype allows (for values near 1, to about
#   1e-2, 7e-2, 1e-4 and 1e-9).
#   Half precision is asked for on short sequences only, so a loop may add up in it.
# - Gradients flow to every floating input and parameter. (One that is 0 anyway need not.)
