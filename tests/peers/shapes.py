"""Writes GGUF files with Qwen3's shapes and vocabulary, and random quantized weights.

They cost as much time and memory to run as the real models, and say nothing sensible.
This needs the Python environment of tests/parity, with that folder on PYTHONPATH.

Usage: shapes.py WHEELS_FOLDER OUTPUT_FOLDER qwen3-0.6b-q4_k_m [qwen3-1.7b-q8_0 ...]
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import gguf_export
import numpy as np
import qwen
from numpy.typing import NDArray

HEAD_DIM = 128
KV_HEADS = 8


@dataclass(frozen=True)
class Shape:
    layers: int
    width: int
    feed_forward_width: int
    heads: int


SHAPES = {
    "qwen3-0.6b": Shape(layers=28, width=1024, feed_forward_width=3072, heads=16),
    "qwen3-1.7b": Shape(layers=28, width=2048, feed_forward_width=6144, heads=16),
    "qwen3-4b": Shape(layers=36, width=2560, feed_forward_width=9728, heads=32),
}
# For each mix, the type of most matrices, and of those that get more bits.
MIXES = {"q4_k_m": ("Q4_K", "Q6_K"), "q8_0": ("Q8_0", "Q8_0")}
# Where a block has its f16 scales, and values for them that give weights near 0 ± 0.02.
SCALES = {
    "Q8_0": {0: 3e-4},
    "Q4_K": {0: 8e-5, 2: 6e-4},
    "Q6_K": {208: 1.5e-5},
}


def has_more_bits(layer: int, layers: int) -> bool:
    """As llama.cpp chooses: the first and last eighths, and every third layer between."""
    between = range(layers // 8, 7 * layers // 8)
    return layer not in between or layer in between[2::3]


def tensors(shape: Shape, mix: str) -> Iterator[tuple[str, str, tuple[int, ...]]]:
    """Names, types and dimensions. The embedding doubles as the output layer."""
    usual, finer = MIXES[mix]
    width, hidden = shape.width, shape.feed_forward_width
    queries, keys = shape.heads * HEAD_DIM, KV_HEADS * HEAD_DIM
    yield "token_embd", finer, (qwen.EMBEDDING_ROWS, width)
    yield "output_norm", "F32", (width,)
    for layer in range(shape.layers):
        sensitive = finer if has_more_bits(layer, shape.layers) else usual
        for name, kind, dims in [
            ("attn_norm", "F32", (width,)),
            ("attn_q", usual, (queries, width)),
            ("attn_k", usual, (keys, width)),
            ("attn_v", sensitive, (keys, width)),
            ("attn_q_norm", "F32", (HEAD_DIM,)),
            ("attn_k_norm", "F32", (HEAD_DIM,)),
            ("attn_output", usual, (width, queries)),
            ("ffn_norm", "F32", (width,)),
            ("ffn_gate", usual, (hidden, width)),
            ("ffn_up", usual, (hidden, width)),
            ("ffn_down", sensitive, (width, hidden)),
        ]:
            yield f"blk.{layer}.{name}", kind, dims


def stored_bytes(kind: str, dims: tuple[int, ...]) -> int:
    block_weights, block_bytes = gguf.GGML_QUANT_SIZES[gguf.GGMLQuantizationType[kind]]
    return int(np.prod(dims) // block_weights * block_bytes)


def contents(
    rng: np.random.Generator, kind: str, dims: tuple[int, ...]
) -> NDArray[Any]:
    if kind == "F32":
        return np.ones(dims, np.float32)
    _, block_bytes = gguf.GGML_QUANT_SIZES[gguf.GGMLQuantizationType[kind]]
    words = rng.bit_generator.random_raw(stored_bytes(kind, dims) // 8)
    blocks = words.view(np.float16).reshape(-1, block_bytes // 2)
    for offset, scale in SCALES[kind].items():
        blocks[:, offset // 2] = scale
    return blocks


def write(shape: Shape, mix: str, tokenizer: Any, path: Path) -> None:
    partial = path.with_suffix(".incomplete")
    writer = gguf.GGUFWriter(partial, "qwen3")
    writer.add_block_count(shape.layers)
    writer.add_context_length(40_960)
    writer.add_embedding_length(shape.width)
    writer.add_feed_forward_length(shape.feed_forward_width)
    writer.add_head_count(shape.heads)
    writer.add_head_count_kv(KV_HEADS)
    writer.add_key_length(HEAD_DIM)
    writer.add_value_length(HEAD_DIM)
    writer.add_layer_norm_rms_eps(1e-6)
    writer.add_rope_freq_base(1_000_000.0)
    writer.add_tokenizer_pre("qwen2")
    gguf_export.add_vocabulary(writer, tokenizer, qwen.EMBEDDING_ROWS)
    for name, kind, dims in tensors(shape, mix):
        size, stored_as = stored_bytes(kind, dims), gguf.GGMLQuantizationType[kind]
        writer.add_tensor_info(f"{name}.weight", dims, np.float32, size, stored_as)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    rng = np.random.default_rng(0)
    for _, kind, dims in tensors(shape, mix):
        writer.write_tensor_data(contents(rng, kind, dims))
    writer.close()
    partial.rename(path)


def main() -> None:
    known = {f"{name}-{mix}": (SHAPES[name], mix) for name in SHAPES for mix in MIXES}
    names = sys.argv[3:]
    if not names or not set(names) <= set(known):
        sys.exit(f"{__doc__}\nModels: {', '.join(known)}")
    wheels, output = map(Path, sys.argv[1:3])
    output.mkdir(parents=True, exist_ok=True)
    tokenizer = qwen.transformers_tokenizer(wheels)
    for name in names:
        write(*known[name], tokenizer, output / f"{name}.gguf")


if __name__ == "__main__":
    main()
