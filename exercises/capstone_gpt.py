"""Capstone: Your Own GPT. It is optional.

Build the rest of GPT, from the top of this file down: two small layers, the block, the model, its loss,
and then writing. B counts texts, T tokens, D channels (d_model), H heads, and V the vocabulary's tokens.

Not allowed, in any of them: PyTorch's normalisation layers (layer, group, instance, batch or RMS norm)
and its ready-made attention and Transformer layers, under any name. Its mean, var, gelu, softmax,
log_softmax, cross_entropy, topk and multinomial are all fine.

The self-check leads you one stage at a time. The fine print is at the end, and can wait.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class LayerNorm(nn.Module):
    """Bring each token's vector to a standard size, then let the model rescale each channel.

    Its parameters are two nn.Parameter vectors of length d_model: weight, which starts as ones, and
    bias, which starts as zeros.

    >>> LayerNorm(2)(torch.tensor([[[10.0, 30.0], [7.0, 7.0]]])).tolist()
    [[[-1.0, 1.0], [0.0, 0.0]]]
    """

    def __init__(self, d_model: int) -> None:
        super().__init__()
        raise NotImplementedError("LayerNorm")  # Replace this line.

    def forward(self, x: Tensor) -> Tensor:
        """x: (B, T, D). Returns (B, T, D).

        From each token subtract the mean of its own D numbers, and divide by sqrt(variance + 1e-5).
        The variance is their mean squared distance from that mean: it divides by D, not D - 1.
        Then multiply by weight, and add bias.

        A token's numbers may be all equal, or close together and far from 0, such as 1000 and 1001.
        """
        raise NotImplementedError("LayerNorm")  # Replace this line.


class FeedForward(nn.Module):
    """A small network that works on each token by itself.

    It has two nn.Linear layers with bias: up, from d_model to 4 * d_model, and down, back to d_model.

    >>> FeedForward(3).up
    Linear(in_features=3, out_features=12, bias=True)
    """

    def __init__(self, d_model: int) -> None:
        super().__init__()
        raise NotImplementedError("FeedForward")  # Replace this line.

    def forward(self, x: Tensor) -> Tensor:
        """x: (B, T, D). Returns (B, T, D): x through up, then GELU, then down.

        GPT-2 was trained with GELU's tanh form, so use that: F.gelu has the option approximate="tanh".
        """
        raise NotImplementedError("FeedForward")  # Replace this line.


class TransformerBlock(nn.Module):
    """Attention, then the feed-forward step. Each adds what it finds to the tokens' vectors.

    Its four parts are attention, feed_forward (a FeedForward), and a LayerNorm for each of those:
    attention_norm and feed_forward_norm.

    attention_class is a class with the constructor and forward of L5.9's MultiHeadAttention: it is
    made from (d_model, n_heads), and given (x, causal=...) it returns (output, weights). Make
    attention from it, and use that only by calling it. The labs pass in your own class. The checks
    pass in a stand-in with other layers inside, so your marks here do not depend on L5.9.

    >>> class Silent(nn.Module):
    ...     def __init__(self, d_model, n_heads):
    ...         super().__init__()
    >>> sorted(name for name, part in TransformerBlock(4, 2, Silent).named_children())
    ['attention', 'attention_norm', 'feed_forward', 'feed_forward_norm']
    """

    def __init__(self, d_model: int, n_heads: int, attention_class: type[nn.Module]) -> None:
        super().__init__()
        raise NotImplementedError("TransformerBlock")  # Replace this line.

    def forward(self, x: Tensor, causal: bool = True) -> tuple[Tensor, Tensor]:
        """x: (B, T, D). causal is passed on to attention.

        Each of the two steps reads a normalised copy of the vectors as they stand, and its result is
        added to those vectors, not to the copy. So the second step sees what the first has added.

        Returns (output (B, T, D), attention's weights (B, H, T, T)).
        """
        raise NotImplementedError("TransformerBlock")  # Replace this line.


class GPT(nn.Module):
    """From token ids to a score for every token that could come next.

    Its parts:
    token_embedding: an nn.Embedding, with a row of d_model numbers for each of vocab_size tokens.
    position_embedding: another, with a row for each of max_length positions.
    blocks: an nn.ModuleList of n_layers separate TransformerBlocks, made with attention_class.
    final_norm: a LayerNorm.
    The output layer is tied: it has no parameter of its own, and uses token_embedding's weight.
    Keep the attribute max_length, which generate reads.

    >>> class Silent(nn.Module):
    ...     def __init__(self, d_model, n_heads):
    ...         super().__init__()
    >>> model = GPT(vocab_size=10, max_length=8, d_model=4, n_heads=2, n_layers=3, attention_class=Silent)
    >>> model.token_embedding, model.position_embedding, len(model.blocks)
    (Embedding(10, 4), Embedding(8, 4), 3)
    """

    def __init__(
        self,
        vocab_size: int,
        max_length: int,
        d_model: int,
        n_heads: int,
        n_layers: int,
        attention_class: type[nn.Module],
    ) -> None:
        super().__init__()
        self.max_length = max_length
        raise NotImplementedError("GPT")  # Replace this line.

    def forward(self, ids: Tensor, causal: bool = True, last_only: bool = False) -> tuple[Tensor, Tensor]:
        """Add each token's row to its position's (from 0), then apply the blocks in order, then final_norm.

        ids: (B, T). Raises ValueError if T is more than max_length.
        causal: passed on to every block.
        last_only: if True, score the last position only, which is all that generation needs.

        Returns (logits, weights):
        logits: (B, T, V), or (B, 1, V) with last_only: each final vector's dot product with every row
            of token_embedding. They are scores, so there is no softmax.
        weights: (n_layers, B, H, T, T): the blocks' attention weights, stacked in order.
        """
        raise NotImplementedError("GPT")  # Replace this line.


def next_token_losses(logits: Tensor, ids: Tensor) -> Tensor:
    """How surprised the model is by each token that really came next. Training lowers their mean.

    logits: (B, T, V), what the model made of ids. They may be as large as a thousand, and
        the losses need then be right only to about 1e-3.
    ids: (B, T). Here T is at least 2. Every id counts: none is padding.

    Returns (B, T - 1). Place t holds minus the natural log of the probability that the softmax of
    position t's logits gives to the token at position t + 1.

    >>> next_token_losses(torch.tensor([[[0.25, 0.75], [0.5, 0.5]]]).log(), torch.tensor([[1, 0]]))  # -ln(0.25)
    tensor([[1.3863]])
    """
    raise NotImplementedError("next_token_losses")  # Replace this line.


def next_token_probabilities(logits: Tensor, temperature: float = 1.0, top_k: int | None = None) -> Tensor:
    """Turn one position's scores into the chance of drawing each token.

    logits: (B, V), of any size up to a billion. No two in a row are equal.
    temperature: 0.001 or more. The logits are divided by it.
    top_k: None, or how many of each row's highest logits stay in the draw: 1 or more, perhaps more than V.

    Returns (B, V): the softmax over the tokens that stay, and exactly 0 for the others.

    >>> next_token_probabilities(torch.tensor([[3.0, 1.0, 4.0]]).log(), temperature=0.5, top_k=2)  # 9 : 16
    tensor([[0.3600, 0.0000, 0.6400]])
    """
    raise NotImplementedError("next_token_probabilities")  # Replace this line.


def generate(
    model: GPT,
    ids: Tensor,
    n_new: int,
    temperature: float = 0.0,
    top_k: int | None = None,
    generator: torch.Generator | None = None,
) -> Tensor:
    """Continue each text by n_new tokens: score, choose one, append it, and go round again.

    model: use only its forward, as GPT has it, and its max_length. The checks pass in a stand-in.
        Show it the whole text so far, or the last max_length tokens once the text is longer than that.
        Call it under torch.no_grad(), and leave gradients switched on afterwards.
    ids: (B, T), the prompts. T may be more than max_length. n_new: 0 or more. No token ends a text early.
    temperature: 0 means greedy: take the highest logit, whatever top_k is. Otherwise draw each token,
        afresh for every text and step, with the chances that next_token_probabilities describes.
    generator: the only source of randomness, on the same device as ids; None means PyTorch's global one.
        Draw from it, and never seed it. Any way to draw is right: only the chances are checked.

    Returns (B, T + n_new): the whole prompts, and then the new tokens.

    >>> class Counter(nn.Module):  # Its favourite next token is always this one plus 1.
    ...     max_length = 8
    ...     def forward(self, ids, causal=True, last_only=False):
    ...         return torch.eye(10)[(ids[:, -1:] if last_only else ids) + 1], None
    >>> generate(Counter(), torch.tensor([[7, 2]]), 3).tolist()
    [[7, 2, 3, 4, 5]]
    """
    raise NotImplementedError("generate")  # Replace this line.


# The fine print
# Everything here takes and returns PyTorch tensors, and follows these rules:
# - It leaves its arguments unchanged, and the same call gives the same result again, unless it samples.
# - Any size may be 1. Any T, D and V up to 1,100 must work.
# - Inputs need not be contiguous. Token ids are int64.
# - A floating result has the dtype of its floating input or parameters (float16, bfloat16, float32
#   or float64), and is as accurate as that dtype allows (for values near 1, to about 1e-2, 7e-2,
#   1e-4 and 1e-9). Every result is on the input's device.
#   Half precision is asked for on small inputs only, with numbers near 1 in size.
# - Gradients flow to every floating input and parameter, except in generate.
# - A module has the parameters that its docstring names, and no others. There is no dropout.
