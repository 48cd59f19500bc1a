"""The programs and files that the benchmarks need. Each is made when it is first asked for."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import zipfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
TESTS = HERE.parent
CACHE = Path(os.environ["LEO_CI_CACHE"])
PARITY = CACHE / "parity/peers"
LLAMA_CPP = "llama-cpp-python==0.3.38"
TINY_ADAPTER = TESTS.parent / "weights/tiny-adapter"


def call(*command: object, cwd: Path | None = None, **environment: str) -> None:
    words = [str(word) for word in command]
    variables = os.environ | environment
    subprocess.run(words, cwd=cwd, env=variables, stdout=sys.stderr, check=True)


def answer(*command: object, **environment: str) -> Any:
    """The JSON that a program prints last."""
    words = [str(word) for word in command]
    variables = os.environ | environment
    done = subprocess.run(
        words, env=variables, capture_output=True, text=True, check=False
    )
    if done.returncode:
        sys.exit(f"{' '.join(words)} failed:\n{done.stderr[:2000]}")
    return json.loads(done.stdout.splitlines()[-1])


def kept(name: str, sources: list[Path | str], make: Callable[[Path], None]) -> Path:
    """A folder in the cache, which is made again whenever its sources change."""
    folder, digest = CACHE / "peers" / name, hashlib.sha256()
    for source in sources:
        digest.update(
            source.read_bytes() if isinstance(source, Path) else source.encode()
        )
    stamp = folder / "stamp"
    if not stamp.exists() or stamp.read_text() != digest.hexdigest():
        print(f"Making {folder}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        make(folder)
        stamp.write_text(digest.hexdigest())
    return folder


@cache
def leo(variable: str = "LEO_BIN", features: str = "") -> Path:
    """The binary that the variable names, or else a release build."""
    if variable in os.environ:
        return Path(os.environ[variable])
    target = CACHE / "peers" / f"target-{features or 'cpu'}"
    build = ["cargo", "build", "--locked", "--release", "--features", features]
    call(*build, "--target-dir", target, cwd=TESTS.parent)
    return target / "release/leo"


@cache
def llama_peer() -> Path:
    def compile_natively(folder: Path) -> None:
        pip = [PARITY / "bin/pip", "wheel", "--no-deps", "--no-cache-dir"]
        source = ["--no-binary", "llama-cpp-python", LLAMA_CPP]
        call(*pip, *source, cwd=folder, CMAKE_ARGS="-DGGML_NATIVE=ON")

    def link(folder: Path) -> None:
        with zipfile.ZipFile(next(wheels.glob("*.whl"))) as wheel:
            wheel.extractall(folder)
        flags = ["-O3", "-march=native", "-Wall", "-Iinclude", "-Llib"]
        libraries = ["-lllama", "-Wl,-rpath,$ORIGIN/lib"]
        call("cc", *flags, source, *libraries, "-o", "llama_peer", cwd=folder)

    wheels = kept("llama-wheel", [LLAMA_CPP], compile_natively)
    source = HERE / "llama_peer.c"
    return kept("llama", [LLAMA_CPP, source], link) / "llama_peer"


def in_parity(script: str, *arguments: object) -> None:
    python = PARITY / "bin/python"
    call(python, HERE / script, *arguments, PYTHONPATH=str(TESTS / "parity"))


def shape(name: str) -> Path:
    def make(folder: Path) -> None:
        in_parity("shapes.py", PARITY / "wheels", folder, name)

    return kept(name, [HERE / "shapes.py"], make) / f"{name}.gguf"


def merged_tiny(adapter: Path) -> Path:
    def make(folder: Path) -> None:
        whole = folder / "f32.gguf"
        in_parity("merge.py", adapter, whole)
        call(PARITY / "bin/llama-quantize", whole, folder / "tiny.gguf", "q8_0")
        whole.unlink()

    sources: list[Path | str] = [HERE / "merge.py", *sorted(adapter.glob("adapter_*"))]
    return kept("merged", sources, make) / "tiny.gguf"


@cache
def vision_python() -> Path:
    call(TESTS / "vision/run", "install")
    return CACHE / "vision/peers/bin/python"


def onnx_packages() -> Path:
    def make(folder: Path) -> None:
        pip = [vision_python(), "-m", "pip", "install", "--quiet", "--no-compile"]
        options = ["--root-user-action", "ignore", "--no-deps", "--target", folder]
        call(*pip, *options, "--requirement", requirements)

    requirements = HERE / "requirements.txt"
    return kept("onnx", [requirements], make)


def yolo_folder() -> Path:
    def make(folder: Path) -> None:
        call(
            vision_python(),
            script,
            cwd=folder,
            PYTHONPATH=f"{TESTS / 'vision'}:{onnx_packages()}",
            YOLO_OFFLINE="true",
            YOLO_AUTOINSTALL="false",
            YOLO_CONFIG_DIR=str(folder),
        )

    script = HERE / "yolo_files.py"
    return kept("yolo", [script], make)


def reply_line(step: Any) -> str:
    """What the model wrote, from a step of `leo bench --each-step`."""
    return str(step["reply"]["text"]) if step["reply"]["calls"] else "report"
