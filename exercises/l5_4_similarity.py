"""L5.4 Dot Products as Similarity.

Write dot_scores, which scores every query against every key, and then cosine_scores, which does so by
direction alone. Leave vectors of zeros for last.

Not allowed: a library's cosine similarity, under any name.

The self-check leads you one stage at a time. The fine print is at the end, and can wait.
"""

import torch
from torch import Tensor


def dot_scores(q: Tensor, k: Tensor) -> Tensor:
    """Score every query against every key.

    q: (..., Tq, d), one row for each query.
    k: (..., Tk, d), one row for each key, with the same leading dimensions.

    Returns (..., Tq, Tk): entry [i, j] is the dot product of query i and key j, unscaled.

    >>> dot_scores(torch.tensor([[1.0, 2.0]]), torch.tensor([[3.0, 4.0], [2.0, -1.0]]))
    tensor([[11.,  0.]])
    """
    raise NotImplementedError("dot_scores")  # Replace this line.


def cosine_scores(q: Tensor, k: Tensor) -> Tensor:
    """Score by direction alone: the dot product divided by the two vectors' lengths.

    q: (..., Tq, d). k: (..., Tk, d).

    Returns (..., Tq, Tk), each entry from -1 to 1. Vectors of one direction score alike, at any length
    from 0.001 to 10,000 (in half precision, lengths are near 1).
    A zero vector scores 0 against everything, in every dtype (its gradient is not checked).

    >>> cosine_scores(torch.tensor([[3.0, 4.0]]), torch.tensor([[6.0, 8.0], [-2.0, 0.0], [0.0, 0.0]]))
    tensor([[ 1.0000, -0.6000,  0.0000]])
    """
    raise NotImplementedError("cosine_scores")  # Replace this line.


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
