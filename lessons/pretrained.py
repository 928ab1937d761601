"""Puts a model's published weights into your own classes. It renames and copies numbers, and computes nothing."""

import json
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from tokenizers import Tokenizer
from torch import Tensor, nn

GPT2, DISTILGPT2 = "openai-community/gpt2", "distilbert/distilgpt2"
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
MEGABYTES = {GPT2: 550, DISTILGPT2: 355, SMOLLM2: 270}
FILES = ("config.json", "tokenizer.json", "model.safetensors")
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
Weights = Iterator[tuple[str, Tensor]]  # under your names
# The file's name for each part, and yours.
GPT2_PARTS = {
    "wte": ["token_embedding"],
    "wpe": ["position_embedding"],
    "ln_f": ["final_norm"],
    "ln_1": ["attention_norm"],
    "attn.c_attn": ["attention.q_proj", "attention.k_proj", "attention.v_proj"],  # side by side in one matrix
    "attn.c_proj": ["attention.out_proj"],
    "ln_2": ["feed_forward_norm"],
    "mlp.c_fc": ["feed_forward.up"],
    "mlp.c_proj": ["feed_forward.down"],
}
SMOLLM2_PARTS = {
    "embed_tokens": "token_embedding",
    "layers": "blocks",
    "input_layernorm": "attention_norm",
    "self_attn": "attention",
    "o_proj": "out_proj",
    "post_attention_layernorm": "feed_forward_norm",
    "mlp": "feed_forward",
    "gate_proj": "gate",
    "up_proj": "up",
    "down_proj": "down",
    "norm": "final_norm",
}
# What your ChatModel takes for granted. Other models of its family differ.
LIKE_SMOLLM2 = {"model_type": "llama", "hidden_act": "silu", "rms_norm_eps": 1e-5, "tie_word_embeddings": True}


class CannotLoad(Exception):
    """Its message says what to do."""


@dataclass(frozen=True)
class Pretrained:
    model: Any  # your GPT, or your ChatModel
    tokenizer: Tokenizer

    def encode(self, text: str) -> Tensor:
        """(1, T) ids. An empty text becomes the token that GPT-2 saw between documents."""
        return torch.tensor([self.tokenizer.encode(text or "<|endoftext|>").ids], device=DEVICE)

    def decode(self, ids: Tensor) -> str:
        return str(self.tokenizer.decode(ids.flatten().tolist()))

    def attention(self, ids: Tensor) -> tuple[list[str], Tensor]:
        """The tokens, and your model's weights as (layer, head, query, key)."""
        with torch.inference_mode():
            weights = self.model(ids, last_only=True)[1]
        return [self.decode(token).strip() or "␣" for token in ids[0]], weights[:, 0].cpu()

    def head_grid(self, text: str, most_tokens: int = 20) -> dict[str, Any]:
        """What the figure "heads" draws. A row never depends on later tokens, so a long text is simply cut."""
        words, weights = self.attention(self.encode(text)[:, :most_tokens])
        layers = {str(number): heads.double().round(decimals=2).tolist() for number, heads in enumerate(weights)}
        return {"words": words, "layers": layers}

    def endings(self, opening: str, endings: Sequence[str]) -> tuple[dict[str, list[str]], Tensor]:
        """Each sentence's tokens, and weights as (ending, layer, head, query, key), up to an ending's first token."""
        start = self.encode(opening.rstrip())
        runs = {end: self.attention(torch.cat([start, self.encode(f" {end.strip()}")[:, :1]], 1)) for end in endings}
        return {end: words for end, (words, _) in runs.items()}, torch.stack([each for _, each in runs.values()])


_in_memory: list[Pretrained] = []


def loaded() -> Pretrained | None:
    """What `load` last gave. If there is nothing, as after a restart, it says what to do."""
    if not _in_memory:
        print("Load GPT-2 first: run the cell that chooses its source.")
    return next(iter(_in_memory), None)


def load(
    gpt_class: Callable[..., nn.Module], attention_class: type[nn.Module], source: str | Path
) -> Pretrained | None:
    """`source` is a name on the Hugging Face hub, or a folder that holds FILES. If it fails, it says what to do."""

    def build(config: dict[str, Any]) -> nn.Module:
        if config.get("model_type") != "gpt2":
            raise CannotLoad(f"{source} is not a GPT-2, so its weights do not fit your classes.")
        sizes = [config[key] for key in ("vocab_size", "n_positions", "n_embd", "n_head", "n_layer")]
        return gpt_class(*sizes, attention_class)

    _in_memory.clear()  # Two models at once may not fit.
    _in_memory.extend(filter(None, [_load(source, GPT2, build, _gpt2_weights)]))
    return next(iter(_in_memory), None)


def load_smollm2(
    mine: Any, rope: Callable[..., Tensor], attend: Callable[..., Tensor], source: str | Path = SMOLLM2
) -> Pretrained | None:
    """`mine` is the module of your chat capstone. `source` is as for `load`."""

    def build(config: dict[str, Any]) -> Any:
        turning = config.get("rope_parameters") or config  # Newer files keep the base in a table of its own.
        is_stretched = config.get("rope_scaling") or turning.get("rope_type", "default") != "default"
        if is_stretched or any(config.get(key) != value for key, value in LIKE_SMOLLM2.items()):
            raise CannotLoad(f"{source} is not built as SmolLM2 is, so its weights do not fit your classes.")
        sizes = [config[key] for key in ("vocab_size", "hidden_size", "intermediate_size", "num_hidden_layers")]
        heads, base = (config["num_attention_heads"], config["num_key_value_heads"]), float(turning["rope_theta"])
        return mine.ChatModel(*sizes, lambda d_model: mine.RotaryAttention(d_model, *heads, base, rope, attend))

    return _load(source, SMOLLM2, build, _smollm2_weights)


def _load(
    source: str | Path, usual: str, build: Callable[[dict[str, Any]], nn.Module], weights: Callable[[Path], Weights]
) -> Pretrained | None:
    try:
        config_file, tokenizer_file, weights_file = _files(source, usual)
        model = build(json.loads(config_file.read_text(encoding="utf-8")))
        tokenizer = Tokenizer.from_buffer(tokenizer_file.read_bytes())
        _fill(model, weights(weights_file))
    except CannotLoad as error:
        print(error)
        return None
    except (SafetensorError, ValueError) as error:
        print(f"A file of {source} is damaged or incomplete ({error}). Download it again.")
        return None
    count = sum(each.numel() for each in model.parameters())
    print(f"Your {type(model).__name__} now holds {count:,} numbers from {source}.")
    return Pretrained(model.to(DEVICE).eval(), tokenizer)


def _files(source: str | Path, usual: str = GPT2) -> list[Path]:
    """If `source` is no model that we know, the advice is about the `usual` one."""
    folder = Path(source).expanduser()
    if folder.is_dir():
        if missing := [name for name in FILES if not (folder / name).is_file()]:
            raise CannotLoad(f"{folder} lacks {', '.join(missing)}.\n{_by_hand(usual)}")
        return [folder / name for name in FILES]
    with warnings.catch_warnings(action="ignore"):  # It would recommend a fancier progress bar.
        from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache

    name = str(source)
    try:
        kept = [try_to_load_from_cache(name, file) for file in FILES]
        if all(isinstance(path, str) for path in kept):
            return [Path(str(path)) for path in kept]
        if constants.HF_HUB_OFFLINE:  # as on the course's server, which fetches only the models that the lesson names
            raise CannotLoad(f"Nothing can be downloaded here, and {name} is not on this machine. Try {usual!r}.")
        size = f"about {MEGABYTES[name]} MB" if name in MEGABYTES else "which may be large"
        print(f"Downloading {name}, {size}. It is kept for next time.", flush=True)
        return [Path(hf_hub_download(name, file)) for file in FILES]
    except CannotLoad:
        raise
    except Exception as error:  # The client's versions raise different kinds for a network that fails.
        problem = f"{name} is not a folder here, and could not be downloaded ({type(error).__name__})."
        advice = _by_hand(name if name in MEGABYTES else usual)
        raise CannotLoad(f"{problem}\nCheck its spelling and your connection, and run this again.\n{advice}") from error


def _by_hand(name: str) -> str:
    return (
        f"To work offline, get {', '.join(FILES)} from https://huggingface.co/{name}/tree/main on another machine, "
        "put them in one folder, and give that folder's path as the source."
    )


@torch.no_grad()
def _fill(model: nn.Module, weights: Weights) -> None:
    parameters = dict(model.named_parameters(remove_duplicate=False))
    unfilled = set(parameters.values())
    for name, numbers in weights:
        if name not in parameters or parameters[name].shape != numbers.shape:
            raise CannotLoad(f"Your model has no {name} of shape {tuple(numbers.shape)}, which the file has.")
        parameters[name].copy_(numbers)
        unfilled.discard(parameters[name])
    if unfilled:
        name = next(name for name, parameter in parameters.items() if parameter in unfilled)
        raise CannotLoad(f"{FILES[-1]} has no numbers for your {name}.")


def _gpt2_weights(path: Path) -> Weights:
    with safe_open(path, "pt") as file:
        for key in file.keys():  # noqa: SIM118  (It is not a dict.)
            *words, kind = key.removeprefix("transformer.").split(".")
            block, part = (f"blocks.{words[1]}.", words[2:]) if words[0] == "h" else ("", words)
            if yours := GPT2_PARTS.get(".".join(part)):  # The file also holds copies of the causal mask.
                numbers = file.get_tensor(key)
                # The file stores a layer as (inputs, outputs), and nn.Linear as (outputs, inputs).
                pieces = (numbers.t() if block else numbers).chunk(len(yours))
                yield from ((f"{block}{name}.{kind}", piece) for name, piece in zip(yours, pieces, strict=True))


def _smollm2_weights(path: Path) -> Weights:
    with safe_open(path, "pt") as file:
        for key in file.keys():  # noqa: SIM118  (It is not a dict.)
            name = re.sub(r"\w+", lambda word: SMOLLM2_PARTS.get(word[0], word[0]), key.removeprefix("model."))
            yield name, file.get_tensor(key)
