"""Writes `tiny` as a GGUF file with an adapter merged in, which is how llama.cpp runs one fastest.

This needs the Python environment of tests/parity, with that folder on PYTHONPATH.

Usage: merge.py ADAPTER_FOLDER OUTPUT_FILE
"""

import sys
from pathlib import Path

import gguf_export
import torch
from peft import PeftModel
from transformers import AutoModelForCausalLM, AutoTokenizer

TINY = "HuggingFaceTB/SmolLM2-135M-Instruct"

with torch.no_grad():
    base = AutoModelForCausalLM.from_pretrained(TINY, dtype=torch.float32)
    merged = PeftModel.from_pretrained(base, sys.argv[1]).merge_and_unload()
    gguf_export.export(merged, AutoTokenizer.from_pretrained(TINY), Path(sys.argv[2]))
