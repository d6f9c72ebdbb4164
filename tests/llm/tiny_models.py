"""Hugging Face models that are small enough to make in a test, with random weights and a tokenizer of bytes."""

import pytest

SIZES = {
    "llama": {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2},
    "mistral": {
        "hidden_size": 32,
        "intermediate_size": 64,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "num_key_value_heads": 1,
        "sliding_window": 16,
    },
    "gpt2": {"n_embd": 32, "n_layer": 2, "n_head": 2, "n_positions": 2048},
    "bloom": {"hidden_size": 32, "n_layer": 1, "n_head": 2},
}


def tiny_model(folder, kind="llama", seed=0, **sizes):
    transformers = pytest.importorskip("transformers")
    import tokenizers
    import torch

    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE({char: index for index, char in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    chat = "{% for one in messages %}<{{ one.role }}>{{ one.content }}{% endfor %}<assistant>"
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, chat_template=chat).save_pretrained(folder)
    fields = {"vocab_size": 256, "initializer_range": 0.1, "bos_token_id": 0, "eos_token_id": 0}
    config = transformers.AutoConfig.for_model(kind, **fields | SIZES[kind] | sizes)
    torch.manual_seed(seed)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    return folder


def local(model, **options):
    return "llm:" + ",".join(f"{name}={value}" for name, value in ({"api": "local", "model": model} | options).items())


def plain_probabilities(model, tokenizer, prompt, replies):
    """With a pass for each reply. At each token, only those that some reply goes on with may be drawn."""
    import torch

    replies, found = [tokenizer.encode(reply, add_special_tokens=False) for reply in replies], []
    for reply in replies:
        start = tokenizer.encode(prompt)
        logits, probability = model(torch.tensor([start + reply])).logits[0, len(start) - 1 :], 1.0
        for place, token in enumerate(reply):
            allowed = sorted({other[place] for other in replies if other[:place] == reply[:place]})
            probability = probability * logits[place, allowed].softmax(0)[allowed.index(token)]
        found.append(probability)
    return torch.stack(found)
