"""Times the Qwen3-0.6B shape and a YOLO in eager PyTorch, and prints the seconds as JSON.

Usage: torch_peer.py DEVICE PROMPT_TOKENS YOLO_FILE
"""

import json
import sys
import time
from collections.abc import Callable
from statistics import median

import torch
from transformers import DynamicCache, Qwen3Config, Qwen3ForCausalLM
from ultralytics import YOLO

ROUNDS = 3
QWEN3 = Qwen3Config(
    vocab_size=151_936,
    num_hidden_layers=28,
    hidden_size=1024,
    intermediate_size=3072,
    num_attention_heads=16,
    num_key_value_heads=8,
    head_dim=128,
    tie_word_embeddings=True,
)

device, prompt_tokens = torch.device(sys.argv[1]), int(sys.argv[2])
dtype = torch.float16 if device.type == "cuda" else torch.float32
torch.backends.cudnn.benchmark = True
torch.set_grad_enabled(False)


def median_seconds(work: Callable[[], object], times: int) -> float:
    """The first time only warms up. Work must end by bringing its result to the host."""
    seconds = []
    for _ in range(1 + times):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return median(seconds[1:])


def read(count: int) -> None:
    tokens = torch.arange(count, device=device)[None]
    model(tokens, past_key_values=cache, logits_to_keep=1).logits.cpu()


def prefill() -> None:
    global cache
    cache = DynamicCache()
    read(prompt_tokens)


def detect() -> None:
    boxes = yolo(picture.to(device).to(dtype) / 255)[0]
    boxes[:, 4:].amax(1).cpu()


with device:
    model = Qwen3ForCausalLM(QWEN3).to(dtype).eval()
cache = DynamicCache()
yolo = YOLO(sys.argv[3]).model.fuse(verbose=False).to(device, dtype).eval()
picture = torch.randint(256, (1, 3, 640, 640), dtype=torch.uint8)
figures = {
    "prefill": median_seconds(prefill, ROUNDS),
    "decode": median_seconds(lambda: read(1), prompt_tokens // 32),
    "detector": median_seconds(detect, 3 * ROUNDS),
}
print(json.dumps(figures))
