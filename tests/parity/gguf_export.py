"""Writes a transformers model as GGUF, with llama.cpp's own library and conventions."""

import json
from pathlib import Path
from typing import Any

import gguf

FAMILIES = {
    "llama": (gguf.MODEL_ARCH.LLAMA, "smollm"),
    "qwen3": (gguf.MODEL_ARCH.QWEN3, "qwen2"),
}


def export(model: Any, tokenizer: Any, path: Path) -> None:
    config = model.config
    architecture, pre_tokenizer = FAMILIES[config.model_type]
    writer = gguf.GGUFWriter(path, config.model_type)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_key_length(config.head_dim)
    writer.add_value_length(config.head_dim)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    writer.add_vocab_size(config.vocab_size)
    writer.add_tokenizer_pre(pre_tokenizer)
    add_vocabulary(writer, tokenizer, config.vocab_size)

    names = gguf.get_tensor_name_map(architecture, config.num_hidden_layers)
    for name, weight in model.named_parameters():
        array = weight.numpy()
        if config.model_type == "llama" and ("q_proj" in name or "k_proj" in name):
            halves = array.reshape(-1, 2, config.head_dim // 2, config.hidden_size)
            array = halves.swapaxes(1, 2).reshape(array.shape)
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), array)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def add_vocabulary(writer: Any, tokenizer: Any, rows: int) -> None:
    description = json.loads(tokenizer.backend_tokenizer.to_str())
    tokens = [(f"[PAD{row}]", gguf.TokenType.UNUSED) for row in range(rows)]
    for word, token in description["model"]["vocab"].items():
        tokens[token] = (word, gguf.TokenType.NORMAL)
    for added in description["added_tokens"]:
        kind = (
            gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        )
        tokens[added["id"]] = (added["content"], kind)
    writer.add_tokenizer_model("gpt2")
    writer.add_token_list([word for word, _ in tokens])
    writer.add_token_types([kind for _, kind in tokens])
    writer.add_token_merges([" ".join(pair) for pair in description["model"]["merges"]])
    writer.add_eos_token_id(tokenizer.eos_token_id)
    writer.add_chat_template(tokenizer.chat_template)
