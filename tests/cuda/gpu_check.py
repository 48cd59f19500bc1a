"""Holds the GPU's binary to the CPU's replies and boxes, and times it beside PyTorch."""

import os
import sys
import tempfile
from pathlib import Path
from typing import Any

import supplies
from supplies import answer

HERE = Path(__file__).resolve().parent
# Each rounds in its own way, so one close call may go either way.
MOST_REPLIES_DIFFERING = 1
MOST_BOX_ERROR_PX, MOST_CONFIDENCE_ERROR = 2.0, 0.02
# Boxes are matched against all that score a little lower too, with none suppressed.
CONFIDENCES = [0.5, 0.5 - MOST_CONFIDENCE_ERROR]


def same_replies(cpu: Path, gpu: Path) -> bool:
    command = ["bench", "--model=tiny", "--only=step", "--rounds=1"]
    on_cpu, on_gpu = (
        map(
            supplies.reply_line, answer(leo, *command, "--json", "--each-step")["steps"]
        )
        for leo in [cpu, gpu]
    )
    pairs = list(zip(on_cpu, on_gpu, strict=True))
    differing = [pair for pair in pairs if pair[0] != pair[1]]
    print(f"tiny with its adapter: {len(differing)} of {len(pairs)} replies differ")
    for pair in differing:
        print(f"    {pair[0]!r} on the CPU, and {pair[1]!r} on the GPU")
    return len(differing) <= MOST_REPLIES_DIFFERING


def is_match(one: Any, other: Any) -> bool:
    edges = zip(one["box_px"], other["box_px"], strict=True)
    return bool(
        one["name"] == other["name"]
        and abs(one["confidence"] - other["confidence"]) <= MOST_CONFIDENCE_ERROR
        and all(abs(a - b) <= MOST_BOX_ERROR_PX for a, b in edges)
    )


def same_boxes(cpu: Path, gpu: Path, model: Path | str) -> bool:
    packages = supplies.vision_python().parents[1] / "lib"
    photo = next(packages.glob("*/site-packages/ultralytics/assets/bus.jpg"))
    with tempfile.TemporaryDirectory() as folder:
        command = ["detect", photo, "--model", model, "--iou=1", "--json"]
        command += ["--confidence", min(CONFIDENCES), "--output", f"{folder}/out.jpg"]
        found = [answer(leo, *command)["detections"] for leo in [cpu, gpu]]
    matched = [
        any(is_match(box, other) for other in others)
        for boxes, others in [found, found[::-1]]
        for box in boxes
        if box["confidence"] > max(CONFIDENCES)
    ]
    print(f"{Path(model).name}: {sum(matched)} of {len(matched)} boxes have a match")
    return bool(matched) and all(matched)


def torch_python() -> Path:
    """It sees the system's packages, as a Jetson's PyTorch comes from NVIDIA."""

    def make(folder: Path) -> None:
        supplies.call("python3", "-m", "venv", "--system-site-packages", folder)
        supplies.call(folder / "bin/pip", "install", "--requirement", requirements)

    requirements = HERE / "requirements.txt"
    return supplies.kept("torch", [requirements], make) / "bin/python"


def time_beside_torch(gpu: Path, python: Path, device: str, tokens: int) -> None:
    yolo, shape = supplies.yolo_folder() / "yolov8n.pt", "qwen3-0.6b-q4_k_m"
    models = ["--model", supplies.shape(shape), "--detector", yolo]
    sizes = ["--prompt-tokens", tokens, "--depth", tokens]
    sizes += ["--decode-tokens", tokens // 32]
    parts = ["prefill", "decode", "detector"]
    report = answer(gpu, "bench", "--json", "--only", ",".join(parts), *models, *sizes)
    ours = {row["name"]: row["seconds"] for row in report["rows"]}
    peer = [python, HERE / "torch_peer.py", device, tokens, yolo]
    theirs = answer(*peer, YOLO_OFFLINE="true")
    print(f"leo on {report['model_kernels']}, and PyTorch on {device}:")
    for part in parts:
        times = f"{ours[part] * 1e3:9.1f} ms{theirs[part] * 1e3:9.1f} ms"
        print(f"    {part:<10}{times}{ours[part] / theirs[part]:7.2f}")


def main() -> int:
    if sys.argv[1:] not in ([], ["rehearse"]):
        sys.exit("Usage: tests/cuda/run [rehearse]")
    is_rehearsal = bool(sys.argv[1:])
    if is_rehearsal:
        print("This is a rehearsal on the CPU. It shows nothing about a GPU.")
        gpu = supplies.leo()
    else:
        gpu = supplies.leo("LEO_CUDA_BIN", os.environ["LEO_FEATURES"])
        probe = ["bench", "--json", "--model=tiny", "--only=decode", "--depth=0"]
        if answer(gpu, *probe)["model_kernels"] != "CUDA":
            sys.exit(f"{gpu} does not run on the GPU")
    cpu = supplies.leo()
    agreements = [
        same_replies(cpu, gpu),
        same_boxes(cpu, gpu, supplies.yolo_folder() / "yolov8n.pt"),
        same_boxes(cpu, gpu, "detr"),
    ]
    if is_rehearsal:
        time_beside_torch(gpu, supplies.vision_python(), "cpu", 32)
    else:
        time_beside_torch(gpu, torch_python(), "cuda", 1024)
    return 0 if all(agreements) else 1


if __name__ == "__main__":
    sys.exit(main())
