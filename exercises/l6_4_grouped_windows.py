"""L6.4 Sharing Heads and Windows.

Write window_mask, which lets a query see only the latest tokens and the first few, and
grouped_attention, in which several query heads share one head of keys and values.
Neither needs the other.

Not allowed: PyTorch's scaled_dot_product_attention, MultiheadAttention,
multi_head_attention_forward, flex attention and Transformer layers, under any name.
torch.softmax and logsumexp are fine, and so is importing your own earlier files.

The self-check leads you one stage at a time. The fine print is at the end, and can wait.
"""

import math

import torch
from torch import Tensor


def window_mask(n: int, window: int, sinks: int = 0, device: torch.device | str | None = None) -> Tensor:
    """Say which keys each query may look at: the latest few, and the very first.

    n: the number of tokens.
    window: how many of the latest positions a query sees, ITS OWN INCLUDED. 1 or more, perhaps more than n.
    sinks: how many of the first positions it sees as well. 0 or more, perhaps more than n.
    device: where to make the mask. None is the CPU.

    Returns a bool (n, n) tensor, with queries down the rows and keys across. True means "may be
    looked at". No query sees a later key, not even a sink.

    >>> window_mask(5, window=2, sinks=1).int().tolist()
    [[1, 0, 0, 0, 0], [1, 1, 0, 0, 0], [1, 1, 1, 0, 0], [1, 0, 1, 1, 0], [1, 0, 0, 1, 1]]
    """
    raise NotImplementedError("window_mask")  # Replace this line.


def grouped_attention(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None = None) -> Tensor:
    """Attention with fewer heads of keys and values than of queries.

    q: (B, Hq, Tq, d). k: (B, Hkv, Tk, d). v: (B, Hkv, Tk, d_v).
        Raises ValueError unless Hkv divides Hq. Neighbouring query heads share: head h uses
        the keys and values of head h // (Hq // Hkv). Hkv may be 1, or equal to Hq.
    mask: None, or a bool tensor that broadcasts to the scores, which are (B, Hq, Tq, Tk).
        True means "may be looked at". Nothing else is hidden: with None, every query sees every key.

    Returns the output alone, (B, Hq, Tq, d_v). Each query blends the values by the softmax of
    (query . key) / sqrt(d) over its legal keys. A query with no legal key gives zeros, and its
    gradients are finite. Scores lie between -2,100 and 2,100.

    >>> v = torch.tensor([10.0, 20.0]).reshape(1, 2, 1, 1)  # Two heads, with one token each.
    >>> grouped_attention(torch.ones(1, 4, 1, 1), torch.ones(1, 2, 1, 1), v).flatten()
    tensor([10., 10., 20., 20.])
    """
    raise NotImplementedError("grouped_attention")  # Replace this line.


# The fine print
# Everything takes and returns PyTorch tensors, and:
# - It leaves its arguments unchanged, and the same call gives the same result again.
# - Any size may be 1, and a sequence may have up to 1,100 tokens.
# - Inputs need not be contiguous.
# - A floating result has the dtype of its floating input (float16, bfloat16, float32 or float64),
#   is on the input's device, and is as accurate as that dtype allows (for values near 1, to about
#   1e-2, 7e-2, 1e-4 and 1e-9). Half precision is asked for on a few tokens, with numbers near 1.
# - Gradients flow to every floating input. (One that is 0 anyway need not.)
