"""L5.6 Attention Weights and Weighted Values.

Write weighted_values, which blends for all the queries at once, and attention_entropy, which measures
how spread out each row is. Leave weights of exactly 0 for last.

Not allowed: PyTorch's scaled_dot_product_attention, MultiheadAttention,
multi_head_attention_forward, flex attention and Transformer layers, under any name.

The self-check leads you one stage at a time. The fine print is at the end, and can wait.
"""

import torch
from torch import Tensor


def weighted_values(weights: Tensor, v: Tensor) -> Tensor:
    """Give every query its own mixture of the values.

    weights: (..., Tq, Tk). Use them as given: they may be zero or negative, and need not sum to 1.
    v: (..., Tk, d_v), one row for each key.

    Returns (..., Tq, d_v): row i is the sum of v's rows, each multiplied by query i's weight for it.

    >>> weighted_values(torch.tensor([[0.25, 0.75], [1.0, 0.0]]), torch.tensor([[4.0], [8.0]]))
    tensor([[7.],
            [4.]])
    """
    raise NotImplementedError("weighted_values")  # Replace this line.


def attention_entropy(weights: Tensor) -> Tensor:
    """Measure how widely each query spreads its attention.

    weights: (..., Tq, Tk), none of them negative. Use them as given.

    Returns (..., Tq): for each query, minus the sum over the keys of w * log(w), with the natural
    logarithm. A weight of 0 adds 0, in every dtype (its gradient is not checked).

    >>> attention_entropy(torch.tensor([[0.5, 0.5, 0.0], [0.5, 0.25, 0.25]]))
    tensor([0.6931, 1.0397])
    """
    raise NotImplementedError("attention_entropy")  # Replace this line.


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
