"""L5.1 Why Context Matters.

Write embed, which looks words up, and then the lesson's two ways of mixing them: average_context and
fading_memory. Begin with each docstring's example, and work it by hand.

The self-check leads you one stage at a time. The fine print is at the end, and can wait.
"""

import numpy as np
from numpy.typing import NDArray


def embed(token_ids: NDArray[np.integer], table: NDArray[np.floating]) -> NDArray[np.floating]:
    """Look up each token's vector.

    token_ids: (..., T) integer array, each id from 0 to V - 1. Ids may repeat.
    table: (V, D) floating array, one row for each word of the vocabulary.

    Returns a (..., T, D) array with the table's dtype: for each id, that row of the table.

    >>> embed(np.array([2, 0]), np.array([[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]]))
    array([[5., 6.],
           [1., 2.]])
    """
    raise NotImplementedError("embed")  # Replace this line.


def average_context(x: NDArray[np.floating], mix: float) -> NDArray[np.floating]:
    """Pull every token part of the way towards the average of its sentence.

    x: (..., T, D) floating array, one row for each of the T tokens.
    mix: a Python float from 0 to 1.

    Returns an array with x's shape and dtype: (1 - mix) * x + mix * (the mean over the T tokens).
    Each sentence of a batch has its own mean, and it includes the token itself.

    >>> average_context(np.array([[0.0, 4.0], [8.0, 0.0]]), 0.25)
    array([[1. , 3.5],
           [7. , 0.5]])
    """
    raise NotImplementedError("average_context")  # Replace this line.


def fading_memory(x: NDArray[np.floating], keep: float) -> NDArray[np.floating]:
    """Read the tokens in order, keeping one running summary.

    x: (T, D) floating array, one row for each token.
    keep: a Python float from 0 to 1, the share of the old summary that survives each step.

    Returns a (T, D) array h with x's dtype: h[t] = keep * h[t - 1] + (1 - keep) * x[t].
    Before the first token, the summary is all zeros.

    >>> fading_memory(np.array([[8.0], [0.0], [4.0]]), 0.75)
    array([[2.   ],
           [1.5  ],
           [2.125]])
    """
    raise NotImplementedError("fading_memory")  # Replace this line.


# The fine print
# Every function here takes and returns NumPy arrays, and follows these rules:
# - It leaves its arguments unchanged, and the same call gives the same result again.
#   (Caching is fine: no caller edits a result.)
# - `...` in a shape stands for any number of leading dimensions, none included.
# - Any size may be 1. Any number of tokens up to 5,100 must work, and any width up to 1,100.
#   A vocabulary has up to 5,100 words.
# - float32 in gives float32 out, and float64 gives float64, as accurately as that dtype allows
#   (to about 1e-4 and 1e-9, for values near 1).
