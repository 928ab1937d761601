"""Capstone: Your Own Chat Model.

Write the six pieces below, in order. The lesson then puts SmolLM2's weights into them, by name, and chats.

Your work from L6.2 to L6.4 is not imported here. It arrives as arguments: rope, attend and the caches.
Use those only as the docstrings say. The labs pass in your own, and the checks pass in stand-ins that
are called in the same way but give other numbers, so your marks here do not depend on those lessons.

B counts texts, T tokens, D channels (d_model), and V the tokens of the vocabulary. Token ids are int64.

Not allowed: PyTorch's normalisation layers (layer, group, instance, batch or RMS norm) and its
ready-made attention and Transformer layers, under any name. Its mean, rsqrt and silu are fine.

The self-check leads you one stage at a time. The fine print is at the end, and can wait.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class RMSNorm(nn.Module):
    """Bring each token's vector to a standard size, without centring it, then rescale each channel.

    Its one parameter is weight, an nn.Parameter vector of length d_model that starts as ones.

    >>> RMSNorm(2)(torch.tensor([[[10.0, 70.0]]])).detach()  # The root of the mean square is 50.
    tensor([[[0.2000, 1.4000]]])
    """

    def __init__(self, d_model: int) -> None:
        super().__init__()
        raise NotImplementedError("RMSNorm")  # Replace this line.

    def forward(self, x: Tensor) -> Tensor:
        """x: (B, T, D). Returns (B, T, D).

        Divide each token by sqrt(the mean of its own D squares + 1e-5), and multiply by weight.
        A token's numbers may be tiny, or all 0.
        """
        raise NotImplementedError("RMSNorm")  # Replace this line.


class GatedFeedForward(nn.Module):
    """A small network for each token, in which one layer decides how much of another gets through.

    It has three nn.Linear layers without bias: gate and up, from d_model to d_hidden, and down, back again.

    >>> GatedFeedForward(3, 8).gate
    Linear(in_features=3, out_features=8, bias=False)
    """

    def __init__(self, d_model: int, d_hidden: int) -> None:
        super().__init__()
        raise NotImplementedError("GatedFeedForward")  # Replace this line.

    def forward(self, x: Tensor) -> Tensor:
        """x: (B, T, D). Returns (B, T, D).

        Take x through gate and then F.silu. Multiply that, number by number, with x through up.
        Take the product through down.
        """
        raise NotImplementedError("GatedFeedForward")  # Replace this line.


class RotaryAttention(nn.Module):
    """Causal self-attention with rotary positions, grouped queries and, if it is given one, a cache.

    Every head is d = d_model // n_heads wide. The sizes always divide, and d is even, so check nothing.
    It has four nn.Linear layers without bias, all from d_model: q_proj and out_proj give d_model
    channels, and k_proj and v_proj give only n_kv_heads * d.

    rope is called as L6.2's is: rope(x (..., T, d), positions (T,), base).
    attend is called as L6.4's grouped_attention is: attend(q, k, v, mask). It does the scaling, and
        shares out the key heads. It hides nothing unless the mask says so.

    >>> RotaryAttention(12, n_heads=6, n_kv_heads=2, base=100.0, rope=None, attend=None).k_proj
    Linear(in_features=12, out_features=4, bias=False)
    """

    def __init__(
        self,
        d_model: int,
        n_heads: int,
        n_kv_heads: int,
        base: float,
        rope: Callable[..., Tensor],
        attend: Callable[..., Tensor],
    ) -> None:
        super().__init__()
        self.base, self.rope, self.attend = base, rope, attend
        raise NotImplementedError("RotaryAttention")  # Replace this line.

    def forward(self, x: Tensor, cache: Any = None) -> Tensor:
        """x: (B, T, D), the newest T tokens. Returns (B, T, D).

        cache: None, or one like L6.3's KVCache, which holds the tokens before these and may be empty.
            Use only len(cache), and one call of cache.append.

        1. Project x, and split into heads as in L5.9: n_heads of queries, n_kv_heads of keys and of values.
        2. Turn the queries and the keys with self.rope and self.base. The new tokens' positions
           carry on from those in the cache, or start at 0.
        3. If there is a cache, append the turned keys and the values, each (B, n_kv_heads, T, d),
           and go on with all that it returns.
        4. Call self.attend, with a bool mask by which each new token sees itself and every earlier one.
        5. Merge the heads, and apply out_proj.
        """
        raise NotImplementedError("RotaryAttention")  # Replace this line.


class ChatBlock(nn.Module):
    """Attention, then the gated feed-forward step. Each adds what it finds to the tokens' vectors.

    Its four parts are attention, feed_forward (a GatedFeedForward), and an RMSNorm for each of those:
    attention_norm and feed_forward_norm.

    make_attention(d_model) returns a new attention layer, which is called as RotaryAttention is:
    given (x, cache), it returns one tensor.

    >>> sorted(name for name, part in ChatBlock(4, 8, make_attention=nn.Identity).named_children())
    ['attention', 'attention_norm', 'feed_forward', 'feed_forward_norm']
    """

    def __init__(self, d_model: int, d_hidden: int, make_attention: Callable[[int], nn.Module]) -> None:
        super().__init__()
        raise NotImplementedError("ChatBlock")  # Replace this line.

    def forward(self, x: Tensor, cache: Any = None) -> Tensor:
        """x: (B, T, D). cache is passed on to attention. Returns (B, T, D).

        Each of the two steps reads a normalised copy of the vectors as they stand, and its result is
        added to those vectors, not to the copy. So the second step sees what the first has added.
        """
        raise NotImplementedError("ChatBlock")  # Replace this line.


class ChatModel(nn.Module):
    """From token ids to a score for every token that could come next.

    Its parts:
    token_embedding: an nn.Embedding, with a row of d_model numbers for each of vocab_size tokens.
    blocks: an nn.ModuleList of n_layers separate ChatBlocks.
    final_norm: an RMSNorm.
    There is no table of positions. The output layer is tied: it has no parameter of its own, and
    uses token_embedding's weight.

    >>> model = ChatModel(vocab_size=10, d_model=4, d_hidden=8, n_layers=3, make_attention=nn.Identity)
    >>> model.token_embedding, len(model.blocks)
    (Embedding(10, 4), 3)
    """

    def __init__(
        self, vocab_size: int, d_model: int, d_hidden: int, n_layers: int, make_attention: Callable[[int], nn.Module]
    ) -> None:
        super().__init__()
        raise NotImplementedError("ChatModel")  # Replace this line.

    def forward(self, ids: Tensor, caches: Sequence[Any] | None = None, last_only: bool = False) -> Tensor:
        """Look up each token's row, apply the blocks in order, then final_norm, and score every token.

        ids: (B, T), the tokens that the caches have not seen yet.
        caches: None, or a list with one cache for each block, in the blocks' order. They may be empty.
        last_only: if True, score the last position only, which is all that generation needs.

        Returns the logits, (B, T, V), or (B, 1, V) with last_only: each final vector's dot product with
        every row of token_embedding. They are scores, so there is no softmax.
        """
        raise NotImplementedError("ChatModel")  # Replace this line.


def generate_cached(
    model: ChatModel, ids: Tensor, n_new: int, caches: Sequence[Any], stop_id: int | None = None
) -> Tensor:
    """Continue one text greedily, and show the model each token only once.

    model: use only its forward, as ChatModel has it. Give it the caches in every call. Call it under
        torch.no_grad() or torch.inference_mode(), and leave gradients switched on afterwards.
    ids: (1, T), the tokens that the caches have not seen yet.
    n_new: the most tokens to write. 1 or more.
    caches: one for each block. They may be empty, or hold the conversation so far. The model adds to
        them, so you need only pass them on. Whether it has seen your very last token does not matter.
    stop_id: None, or the token that ends the text as soon as it is written. It may be 0, and one
        among ids ends nothing.

    Returns (1, n): the NEW tokens only, each the one with the highest logit. If stop_id was
    written, it is the last of them. Otherwise n is n_new.

    >>> def counter(ids, caches=None, last_only=False):  # Its favourite next token is this one plus 1.
    ...     return torch.eye(10)[(ids[:, -1:] if last_only else ids) + 1]
    >>> generate_cached(counter, torch.tensor([[7, 2]]), 5, caches=[], stop_id=5).tolist()
    [[3, 4, 5]]
    """
    raise NotImplementedError("generate_cached")  # Replace this line.


# The fine print
# Everything takes and returns PyTorch tensors, and:
# - It leaves its arguments unchanged, but for the caches, and remembers nothing itself between calls.
# - Any size may be 1, and a sequence may have up to 1,100 tokens.
# - Inputs need not be contiguous.
# - A floating result has the dtype of its floating input (float16, bfloat16, float32 or float64),
#   is on the input's device, and is as accurate as that dtype allows (for values near 1, to about
#   1e-2, 7e-2, 1e-4 and 1e-9). Half precision is asked for on a few tokens, with numbers near 1.
# - Gradients flow to every floating input and parameter, except in generate_cached.
# - A module has the parameters that its docstring names, and no others. No layer has a bias.
