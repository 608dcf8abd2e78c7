"""A small model with random weights."""

import torch
import transformers

# Qwen3.5's mix of linear and full attention, and a sliding window. Neither takes a tree.
UNSHARED = {
    "Qwen3_5Text": {
        "layer_types": ["linear_attention", "full_attention"],
        "head_dim": 16,
        **dict.fromkeys(("linear_key_head_dim", "linear_value_head_dim"), 8),
        **dict.fromkeys(("linear_num_key_heads", "linear_num_value_heads"), 2),
    },
    "Mistral": {"sliding_window": 4},
}


def tiny_model(device="cpu", family="Llama", vocab_size=12, hidden_size=32, **config):
    """Its few tokens make attempts share openings, branch, and end at different lengths."""
    torch.manual_seed(0)
    config = getattr(transformers, f"{family}Config")(
        vocab_size=vocab_size,
        hidden_size=hidden_size,
        intermediate_size=64,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
        initializer_range=0.2,
        bos_token_id=0,
        eos_token_id=0,
        pad_token_id=0,
        **UNSHARED.get(family, {}) | config,
    )
    return transformers.AutoModelForCausalLM.from_config(config).to(device).eval()


def run_out_of_memory(model, tokens):
    """From now on, it fails as a full GPU does when it is given more than that many at once."""

    def check(_, inputs):
        if inputs[0].numel() > tokens:
            raise torch.OutOfMemoryError("CUDA out of memory.")

    model.get_input_embeddings().register_forward_pre_hook(check)
