"""Writes the models and expected values that the Rust parity tests read.

Usage: references.py PEERS_FOLDER OUTPUT_FOLDER
"""

import json
import subprocess
import sys
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from transformers import AutoModelForCausalLM, AutoTokenizer
from transformers import logging as transformers_logging

import adapters
import gguf_export
import qwen
import samples
from hub_peer import tiny_folder

# The lengths of one sequence at which logits are compared.
CHECKPOINTS = [40, 41, 42, 43, 170, 200, 2046, 2047, 2048, 2049, 2050, 2051, 2090]
ADAPTED_TOKENS = 200


def flight_log(tokenizer: Any) -> list[int]:
    legs = (
        f"On leg {leg} the drone flew {leg * 7 % 23} metres {way} and then waited."
        for leg, way in enumerate(["north", "up", "to the left", "back", "east"] * 40)
    )
    tokens: list[int] = tokenizer.encode(" ".join(legs))
    return tokens[: CHECKPOINTS[-1]]


def save_logits(model: Any, tokens: list[int], path: Path) -> None:
    """One pass with no cache, so that the reference has no state to get wrong."""
    checkpoints = torch.tensor([end for end in CHECKPOINTS if end <= len(tokens)])
    positions = checkpoints - 1
    output = model(torch.tensor([tokens]), use_cache=False, logits_to_keep=positions)
    tensors = {
        "tokens": torch.tensor(tokens),
        "checkpoints": checkpoints,
        "logits": output.logits[0].contiguous(),
    }
    save_file(tensors, path.with_suffix(".logits"))


def save_adapted(model: Any, tokens: list[int], path: Path) -> None:
    adapted = adapters.attach(model, path.with_name(f"{model.config.model_type}-lora"))
    save_logits(adapted, tokens[:ADAPTED_TOKENS], path.with_name(f"{path.stem}-lora"))
    adapted.unload()


def save_quantized(peers: Path, source: Path, kind: str, tokens: list[int]) -> None:
    """llama.cpp quantizes, and transformers runs that very file."""
    target = source.with_name(f"{source.stem}-{kind}.gguf")
    command = [peers / "bin/llama-quantize", source, target]
    subprocess.run([*command, kind], check=True, capture_output=True)
    model = AutoModelForCausalLM.from_pretrained(
        target.parent, gguf_file=target.name, dtype=torch.float32
    )
    save_logits(model, tokens, target)
    save_adapted(model, tokens, target)


def save_texts(tokenizer: Any, encode: Callable[[str], list[int]], path: Path) -> None:
    chats = samples.conversations()
    for chat in chats:
        chat["prompt"] = tokenizer.apply_chat_template(
            chat["messages"],
            tools=chat["tools"] or None,
            enable_thinking=chat["thinking"],
            add_generation_prompt=True,
            tokenize=False,
        )
    texts = samples.TEXTS + [chat["prompt"] for chat in chats]
    encodings = [(text, encode(text)) for text in texts]
    path.write_text(json.dumps({"chats": chats, "encodings": encodings}))


def smollm(peers: Path, output: Path) -> None:
    folder = tiny_folder()
    (output / "smollm").symlink_to(folder)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    tokens = flight_log(tokenizer)
    save_texts(tokenizer, tokenizer.encode, output / "smollm.json")
    save_logits(model, tokens, output / "smollm")
    save_adapted(model, tokens, output / "smollm")
    gguf_export.export(model, tokenizer, output / "smollm.gguf")
    save_quantized(peers, output / "smollm.gguf", "q8_0", tokens)
    (output / "smollm.gguf").unlink()


def qwen3(peers: Path, output: Path) -> None:
    tokenizer = qwen.transformers_tokenizer(peers / "wheels")
    original = qwen.original_tokenizer(peers / "wheels")

    def encode(text: str) -> list[int]:
        return original.encode(
            unicodedata.normalize("NFC", text), allowed_special="all"
        )

    save_texts(tokenizer, encode, output / "qwen3.json")
    model = qwen.random_model(width=256, tied=True)
    tokens = flight_log(tokenizer)
    model.save_pretrained(output / "qwen3")
    tokenizer.save_pretrained(output / "qwen3")
    save_logits(model, tokens, output / "qwen3")
    save_adapted(model, tokens, output / "qwen3")
    gguf_export.export(model, tokenizer, output / "qwen3.gguf")
    for kind in ("q8_0", "q4_k_m"):
        save_quantized(peers, output / "qwen3.gguf", kind, tokens)

    model.model.layers[1].self_attn.k_norm.weight.fill_(1)
    gguf_export.export(model, tokenizer, output / "qwen3-broken.gguf")
    talker = qwen.talking_model(tokenizer)
    gguf_export.export(talker, tokenizer, output / "qwen3-talker.gguf")


def main() -> None:
    peers, output = map(Path, sys.argv[1:])
    output.mkdir(parents=True)
    torch.set_grad_enabled(False)
    transformers_logging.disable_progress_bar()
    qwen3(peers, output)
    smollm(peers, output)


if __name__ == "__main__":
    main()
