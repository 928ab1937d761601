"""L6.3 The KV Cache.

Write KVCache, which keeps the keys and values of the tokens so far, and attend_newest, which lets
the newest tokens look at all of them. Neither needs the other.

Not allowed: PyTorch's scaled_dot_product_attention, MultiheadAttention,
multi_head_attention_forward, flex attention and Transformer layers, under any name.
torch.softmax and logsumexp are fine, and so is importing your own earlier files.

The self-check leads you one stage at a time. The fine print is at the end, and can wait.
"""

import math

import torch
from torch import Tensor


class KVCache:
    """The keys and values of one attention layer, for every position so far.

    It is a plain class, not an nn.Module. A new cache is empty, and shares nothing with any other.
    How it stores them is up to you.

    >>> cache = KVCache()
    >>> keys, values = cache.append(torch.tensor([[1.0], [2.0]]), torch.tensor([[10.0], [20.0]]))
    >>> keys, values = cache.append(torch.tensor([[3.0]]), torch.tensor([[30.0]]))
    >>> len(cache), keys.tolist(), values.tolist()
    (3, [[1.0], [2.0], [3.0]], [[10.0], [20.0], [30.0]])
    """

    def __init__(self) -> None:
        ### BEGIN SOLUTION
        self.held: tuple[Tensor, Tensor] | None = None
        ### END SOLUTION

    def append(self, k: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
        """Add the keys and values of t new positions.

        k: (..., t, d). v: (..., t, d_v). t is 1 or more, and may differ from call to call. The other
        sizes, the dtype and the device stay the same for one cache. Nobody edits k, v or your results later.

        Returns (keys (..., T, d), values (..., T, d_v)) for all T positions so far, oldest first,
        the new ones included.
        """
        ### BEGIN SOLUTION
        if self.held is not None:
            old_k, old_v = self.held
            k = torch.cat([old_k, k], dim=-2)
            v = torch.cat([old_v, v], dim=-2)
        self.held = k, v
        return k, v
        ### END SOLUTION

    def __len__(self) -> int:
        """What len(cache) gives: the number of positions so far, which is 0 at first."""
        ### BEGIN SOLUTION
        return 0 if self.held is None else self.held[0].shape[-2]
        ### END SOLUTION


def attend_newest(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """Causal attention for the newest tokens only.

    q: (..., Tq, d), the queries of the LAST Tq positions. Tq is from 1 to Tk.
    k: (..., Tk, d) and v: (..., Tk, d_v), the keys and values of all Tk positions, those included.

    Returns the output alone, (..., Tq, d_v). Each query blends the values of its own position and all
    earlier ones, by the softmax of (query . key) / sqrt(d). Scores lie between -2,100 and 2,100.

    >>> v = torch.tensor([[2.0], [4.0], [9.0]])
    >>> attend_newest(torch.ones(2, 1), torch.ones(3, 1), v)  # The mean of two values, then of all three.
    tensor([[3.],
            [5.]])
    """
    ### BEGIN SOLUTION
    Tq, Tk = q.shape[-2], k.shape[-2]
    scores = q @ k.transpose(-2, -1) / math.sqrt(q.shape[-1])
    mask = torch.ones(Tq, Tk, dtype=torch.bool, device=q.device).tril(Tk - Tq)
    weights = torch.softmax(scores.masked_fill(~mask, -math.inf), dim=-1)
    return weights @ v
    ### END SOLUTION


# The fine print
# Everything takes and returns PyTorch tensors, and:
# - It leaves its arguments unchanged, and only a cache remembers anything between calls.
# - `...` in a shape stands for any number of leading dimensions, none included.
# - Any size may be 1, and a sequence may have up to 1,100 tokens.
# - Inputs need not be contiguous.
# - A floating result has the dtype of its floating input (float16, bfloat16, float32 or float64),
#   is on the input's device, and is as accurate as that dtype allows (for values near 1, to about
#   1e-2, 7e-2, 1e-4 and 1e-9). Half precision is asked for on a few tokens, with numbers near 1.
# - Gradients flow from a result to the floating inputs of its own call. (One that is 0 anyway need not.)
