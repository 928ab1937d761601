"""L6.1 Cross-Attention.

Write CrossAttention: L5.9's layer, but with its keys and values taken from a second sequence.
Get it right with no mask first, then add memory_mask.

Not allowed: PyTorch's scaled_dot_product_attention, MultiheadAttention,
multi_head_attention_forward, flex attention and Transformer layers, under any name.
torch.softmax and logsumexp are fine, and so is importing your own earlier files.

The self-check leads you one stage at a time. The fine print is at the end, and can wait.
"""

import math

import torch
from torch import Tensor, nn


class CrossAttention(nn.Module):
    """Let the tokens of one sequence look at those of another, in several heads.

    Its only parameters are four nn.Linear layers with bias, all of which give d_model channels.
    q_proj and out_proj take d_model channels, and k_proj and v_proj take d_memory.
    The constructor raises ValueError unless n_heads divides d_model. It need not divide d_memory.

    >>> layer = CrossAttention(d_model=6, d_memory=5, n_heads=3)
    >>> output, weights = layer(torch.ones(1, 2, 6), torch.ones(1, 3, 5), torch.tensor([[True, True, False]]))
    >>> output.shape, weights[0, 0].round(decimals=4).tolist()
    (torch.Size([1, 2, 6]), [[0.5, 0.5, 0.0], [0.5, 0.5, 0.0]])
    """

    def __init__(self, d_model: int, d_memory: int, n_heads: int) -> None:
        super().__init__()
        ### BEGIN SOLUTION
        if d_model % n_heads:
            raise ValueError(f"{n_heads} heads cannot share {d_model} channels")
        self.n_heads = n_heads
        self.q_proj = nn.Linear(d_model, d_model)
        self.k_proj = nn.Linear(d_memory, d_model)
        self.v_proj = nn.Linear(d_memory, d_model)
        self.out_proj = nn.Linear(d_model, d_model)
        ### END SOLUTION

    def forward(self, x: Tensor, memory: Tensor, memory_mask: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Make queries from x, and keys and values from memory. Split, attend, merge, and apply out_proj.

        x: (B, Tq, d_model), the tokens that ask.
        memory: (B, Tk, d_memory), the tokens that are looked at. Tk may be more or less than Tq.
        memory_mask: bool (B, Tk) or None. True means "may be looked at". Any of its places may be False.

        Returns (output, weights):
        weights: (B, H, Tq, Tk), in each of the H heads the softmax of (query . key) / sqrt(d_model / H)
            over the legal keys, and exactly 0 for the others. A query with no legal key has all-zero
            weights, so its output is out_proj's bias, and its gradients are finite.
        output: (B, Tq, d_model).

        As in L5.9, each head has one unbroken run of the channels. Add no causal mask, positions,
        residual or dropout. Scores lie between -2,100 and 2,100.
        """
        ### BEGIN SOLUTION
        B, Tq, d_model = x.shape
        Tk, H = memory.shape[1], self.n_heads
        q = self.q_proj(x).reshape(B, Tq, H, -1).transpose(1, 2)
        k = self.k_proj(memory).reshape(B, Tk, H, -1).transpose(1, 2)
        v = self.v_proj(memory).reshape(B, Tk, H, -1).transpose(1, 2)
        scores = q @ k.transpose(-2, -1) / math.sqrt(q.shape[-1])
        if memory_mask is None:
            weights = torch.softmax(scores, dim=-1)
        else:
            mask = memory_mask.reshape(B, 1, 1, Tk)
            empty = ~mask.any(dim=-1, keepdim=True)
            legal_scores = scores.masked_fill(~mask & ~empty, -math.inf)
            weights = torch.softmax(legal_scores, dim=-1).masked_fill(empty, 0)
        merged = (weights @ v).transpose(1, 2).reshape(B, Tq, d_model)
        return self.out_proj(merged), weights
        ### END SOLUTION


# The fine print
# Everything takes and returns PyTorch tensors, and:
# - It leaves its arguments unchanged, and the same call gives the same result again.
# - Any size may be 1, and a sequence may have up to 1,100 tokens.
# - Inputs need not be contiguous.
# - A floating result has the dtype of its floating input (float16, bfloat16, float32 or float64),
#   is on the input's device, and is as accurate as that dtype allows (for values near 1, to about
#   1e-2, 7e-2, 1e-4 and 1e-9). Half precision is asked for on a few tokens, with numbers near 1.
# - Gradients flow to every floating input and parameter. (One that is 0 anyway need not.)
