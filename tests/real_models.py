"""Both capstones' references with real weights, on the GPU if there is one. The CPU and GPU suites share these."""

import torch
from torch.testing import assert_close

from lessons import chatting, pretrained
from solutions import capstone_chat
from solutions.capstone_gpt import GPT, generate, next_token_losses
from solutions.l5_9_multi_head import MultiHeadAttention
from solutions.l6_2_rope import rope
from solutions.l6_3_kv_cache import KVCache
from solutions.l6_4_grouped_windows import grouped_attention


@torch.no_grad()
def assert_gpt2_is_transformers():
    """Gives the device that it ran on."""
    from transformers import GPT2LMHeadModel

    ours = pretrained.load(GPT, MultiHeadAttention, pretrained.DISTILGPT2)
    theirs = GPT2LMHeadModel.from_pretrained(pretrained.DISTILGPT2, attn_implementation="eager").to(pretrained.DEVICE)
    prompt = ours.encode("The trophy didn't fit because")
    text = generate(ours.model, prompt, 30)
    (logits, weights), expected = ours.model(text), theirs(text, output_attentions=True, labels=text)
    assert_close((logits, weights), (expected.logits, torch.stack(expected.attentions)), atol=1e-3, rtol=0)
    assert_close(next_token_losses(logits, text).mean(), expected.loss, atol=1e-3, rtol=0)
    # Each new token is their favourite after the ones before it, so their greedy text is the same.
    assert text[0, -30:].tolist() == expected.logits[0, -31:-1].argmax(-1).tolist()
    return logits.device


def load_chatbot(source=pretrained.SMOLLM2):
    smollm2 = pretrained.load_smollm2(capstone_chat, rope, grouped_attention, source)
    return smollm2 and chatting.Chatbot(smollm2, capstone_chat.generate_cached, KVCache)


@torch.no_grad()
def assert_smollm2_is_transformers(bot):
    """Through two turns of a chat, the second of 50 tokens. Gives the device that it ran on."""
    from transformers import AutoModelForCausalLM, AutoTokenizer

    theirs = AutoModelForCausalLM.from_pretrained(pretrained.SMOLLM2, dtype=torch.float32).to(pretrained.DEVICE)
    conversation, first, second = bot.conversation(), "What is the capital of France?", "Tell me its history."
    answer = conversation.say(first)
    assert answer == "The capital of France is Paris."
    messages = [("user", first), ("assistant", answer), ("user", second)]
    prompt = AutoTokenizer.from_pretrained(pretrained.SMOLLM2).apply_chat_template(
        [{"role": role, "content": text} for role, text in messages], add_generation_prompt=True, return_dict=False
    )
    assert conversation.say(second, 50).endswith(" …")
    text = conversation.ids[:, : len(prompt) + 50]
    assert text[0, : len(prompt)].tolist() == prompt
    logits, expected = bot.smollm2.model(text), theirs(text).logits
    assert_close(logits, expected, atol=1e-3, rtol=0)
    # Each new token is their favourite after the ones before it, so their greedy text is the same.
    assert text[0, -50:].tolist() == expected[0, -51:-1].argmax(-1).tolist()
    return logits.device


@torch.no_grad()
def assert_random_model_is_transformers(family, folder):
    """The same comparison with no download: a published model's shape, with random weights. Gives the device."""
    import transformers
    from tokenizers import Tokenizer, models

    torch.manual_seed(0)
    if family == "gpt2":
        config = transformers.GPT2Config(n_layer=6)
    else:
        sizes = {"vocab_size": 49152, "hidden_size": 576, "intermediate_size": 1536, "num_hidden_layers": 30}
        heads = {"num_attention_heads": 9, "num_key_value_heads": 3}
        config = transformers.LlamaConfig(rms_norm_eps=1e-5, tie_word_embeddings=True, **sizes, **heads)
    theirs = transformers.AutoModelForCausalLM.from_config(config).eval()
    theirs.save_pretrained(folder)
    Tokenizer(models.BPE()).save(str(folder / "tokenizer.json"))
    prompt = torch.randint(1000, (1, 12), device=pretrained.DEVICE)
    if family == "gpt2":
        model = pretrained.load(GPT, MultiHeadAttention, folder).model
        text = generate(model, prompt, 20)
        logits = model(text)[0]
    else:
        model = pretrained.load_smollm2(capstone_chat, rope, grouped_attention, folder).model
        new = capstone_chat.generate_cached(model, prompt, 20, [KVCache() for _ in model.blocks])
        text = torch.cat([prompt, new], 1)
        logits = model(text)
    expected = theirs.to(pretrained.DEVICE)(text).logits
    assert_close(logits, expected, atol=1e-3, rtol=0)
    assert text[0, -20:].tolist() == expected[0, -21:-1].argmax(-1).tolist()
    return logits.device
