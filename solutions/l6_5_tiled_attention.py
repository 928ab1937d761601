"""L6.5 FlashAttention's Idea.

Write merge_parts, which joins attention over two sets of keys into attention over both, and then
tiled_attention, which uses that to work through the scores one small tile at a time.

Not allowed: PyTorch's scaled_dot_product_attention, MultiheadAttention,
multi_head_attention_forward, flex attention and Transformer layers, under any name.
torch.softmax, logsumexp and logaddexp are fine, and so is importing your own earlier files.

The self-check leads you one stage at a time. The fine print is at the end, and can wait.
"""

import math

import torch
from torch import Tensor


def merge_parts(out_a: Tensor, lse_a: Tensor, out_b: Tensor, lse_b: Tensor) -> tuple[Tensor, Tensor]:
    """Join what the same queries found in two separate sets of keys, a and b.

    out_a, out_b: (..., Tq, d_v), attention's output over that set alone.
    lse_a, lse_b: (..., Tq), the natural log of that set's softmax total: log(sum(exp(scores))).

    Returns (out (..., Tq, d_v), lse (..., Tq)): the same two things, over both sets together.
    Each part counts in proportion to its total.

    The logs are finite, and of any size and sign, so exp of one may overflow or be 0. Where they pass
    100 in size, out need be right only to about 1e-2. Where they pass 2,100, the two are far apart.

    >>> totals = torch.tensor([1.0]), torch.tensor([3.0])
    >>> out, lse = merge_parts(torch.tensor([[10.0]]), totals[0].log(), torch.tensor([[20.0]]), totals[1].log())
    >>> out, lse.exp()
    (tensor([[17.5000]]), tensor([4.]))
    """
    ### BEGIN SOLUTION
    lse = torch.logaddexp(lse_a, lse_b)
    share_a = torch.exp(lse_a - lse).unsqueeze(-1)
    share_b = torch.exp(lse_b - lse).unsqueeze(-1)
    return share_a * out_a + share_b * out_b, lse
    ### END SOLUTION


def tiled_attention(q: Tensor, k: Tensor, v: Tensor, block: int) -> Tensor:
    """Ordinary attention, with no mask, that never holds the whole map of scores.

    q: (..., Tq, d). k: (..., Tk, d). v: (..., Tk, d_v).
    block: a tile has at most this many queries and this many keys. It is 1 or more, need not divide
        either length, and may exceed both.

    Returns the output alone, (..., Tq, d_v): softmax(q . k / sqrt(d)) over all the keys, times v.
    Scores lie between -2,100 and 2,100. Where they pass 100 in size, it need be right only to about 1e-2.

    Memory is graded as well as values, and right numbers from the whole map earn little. No tensor that
    you make may hold more numbers than q, k, v and the output together, or than one block-by-block
    tile for each leading index, whichever is more. A slice or other view makes no new numbers.

    >>> tiled_attention(torch.ones(1, 1), torch.ones(3, 1), torch.tensor([[2.0], [4.0], [9.0]]), block=2)
    tensor([[5.0000]])
    """
    ### BEGIN SOLUTION
    rows = []
    for queries in torch.split(q, block, dim=-2):
        for start in range(0, k.shape[-2], block):
            keys, values = k[..., start : start + block, :], v[..., start : start + block, :]
            scores = queries @ keys.transpose(-2, -1) / math.sqrt(q.shape[-1])
            tile_out = torch.softmax(scores, dim=-1) @ values
            tile_lse = torch.logsumexp(scores, dim=-1)
            if start == 0:
                out, lse = tile_out, tile_lse
            else:
                out, lse = merge_parts(out, lse, tile_out, tile_lse)
        rows.append(out)
    return torch.cat(rows, dim=-2)
    ### END SOLUTION


# The fine print
# Everything takes and returns PyTorch tensors, and:
# - It leaves its arguments unchanged, and the same call gives the same result again.
# - `...` in a shape stands for any number of leading dimensions, none included.
# - Any size may be 1, and a sequence may have up to 1,100 tokens.
# - Inputs need not be contiguous.
# - A floating result has the dtype of its floating input (float16, bfloat16, float32 or float64),
#   is on the input's device, and is as accurate as that dtype allows (for values near 1, to about
#   1e-2, 7e-2, 1e-4 and 1e-9). Half precision is asked for on a few tokens, with numbers near 1.
# - Gradients flow to every floating input. (One that is 0 anyway need not.)
