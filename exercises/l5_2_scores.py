"""L5.2 Words Looking at Words.

Write attention's moves in NumPy: softmax turns scores into shares, attention_row gives the future none,
and blend mixes the vectors. Get softmax right for one row first, then for many, and then for huge scores.

Not allowed: a library's softmax, log-softmax or softmin, under any name. Your own is welcome.

The self-check leads you one stage at a time. The fine print is at the end, and can wait.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def softmax(x: ArrayLike, axis: int = -1) -> NDArray[np.floating]:
    """Turn scores into shares: each is exp(score) over the total of exp(score) along `axis`.

    x: an array or a (nested) list, with any number of dimensions.
        Ints are allowed: int32 or int64, below a million in size.
    axis: the axis along which the shares sum to 1.

    Returns an array of x's shape. Floating arrays keep their dtype; ints and lists give float64.

    It is right for finite scores of any size: 1000 and -1000 as much as 1.
    A score of -inf gets exactly 0. Every row has at least one finite score.

    >>> softmax(np.log([1.0, 3.0]))
    array([0.25, 0.75])
    """
    raise NotImplementedError("softmax")  # Replace this line.


def attention_row(scores: ArrayLike, query_index: int) -> NDArray[np.floating]:
    """Share one query's attention among the positions that it may look at.

    scores: (T,) array or list, one score for each position. Whatever softmax accepts may be in it.
    query_index: where the query stands, from 0 to T - 1.

    Returns a (T,) array: the softmax of positions 0..query_index (the query's own
    included), then exactly 0 for every later position, whatever its score.
    Floating arrays keep their dtype; ints and lists give float64.

    >>> attention_row([5.0, 5.0, 9.0], 1)
    array([0.5, 0.5, 0. ])
    """
    scores = np.asarray(scores)
    legal = scores[: query_index + 1]  # The scores of the positions that this query may look at.
    raise NotImplementedError("attention_row")  # Replace this line.


def blend(weights: NDArray[np.floating], values: NDArray[np.floating]) -> NDArray[np.floating]:
    """Mix the positions' value vectors into one.

    weights: (T,) floating array. Use them as given: they may be zero or negative, and need not sum to 1.
    values: (T, D) array of the same dtype, one row for each position.

    Returns a (D,) array of that dtype: the sum of the rows, each multiplied by its weight.

    >>> blend(np.array([0.25, 0.75]), np.array([[4.0, 0.0, 8.0], [0.0, 4.0, 8.0]]))
    array([1., 3., 8.])
    """
    raise NotImplementedError("blend")  # Replace this line.


# The fine print
# Every function here returns a NumPy array, and follows these rules:
# - It leaves its arguments unchanged, and the same call gives the same result again.
#   (Caching is fine: no caller edits a result.)
# - Any size may be 1. Any number of tokens up to 5,100 must work, and any width up to 1,100.
# - float32 in gives float32 out, and float64 gives float64, as accurately as that dtype allows
#   (to about 1e-4 and 1e-9, for values near 1).
