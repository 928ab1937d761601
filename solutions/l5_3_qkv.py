"""L5.3 Queries, Keys, and Values.

Write project_qkv, which gives every token its query, its key and its value. It is your first PyTorch.

The self-check leads you one stage at a time. The fine print is at the end, and can wait.
"""

import torch
from torch import Tensor


def project_qkv(x: Tensor, w_q: Tensor, w_k: Tensor, w_v: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Make three views of every token: what it seeks, what it offers, and what it hands over.

    x: (..., T, D), one row for each token.
    w_q, w_k: (D, d_k).
    w_v: (D, d_v).

    Returns (q, k, v), of shapes (..., T, d_k), (..., T, d_k) and (..., T, d_v):
    x times each matrix, as a matrix product, with nothing scaled or added.

    >>> x, w = torch.tensor([[1.0, 2.0]]), torch.tensor([[1.0], [10.0]])
    >>> project_qkv(x, w, 2 * w, -w)
    (tensor([[21.]]), tensor([[42.]]), tensor([[-21.]]))
    """
    ### BEGIN SOLUTION
    q = x @ w_q
    k = x @ w_k
    v = x @ w_v
    return q, k, v
    ### END SOLUTION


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
