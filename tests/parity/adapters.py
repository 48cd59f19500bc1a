"""Random LoRA adapters, made and saved by PEFT."""

from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model

# Between them: every projection or only some, in every layer or only some, and both scales.
SETTINGS: dict[str, dict[str, Any]] = {
    "llama": {"r": 16, "lora_alpha": 32, "target_modules": "all-linear"},
    "qwen3": {
        "r": 6,
        "lora_alpha": 5,
        "use_rslora": True,
        "target_modules": ["q_proj", "v_proj", "o_proj", "up_proj"],
        "layers_to_transform": [0, 2],
    },
}
SPREAD_OF_B = {"llama": 0.05, "qwen3": 0.1}
STORED_AS = {"llama": torch.bfloat16, "qwen3": torch.float32}


def attach(model: Any, folder: Path) -> Any:
    """Gives every model of one shape the same adapter. `unload()` takes it off again."""
    family = model.config.model_type
    adapted = get_peft_model(model, LoraConfig(**SETTINGS[family])).eval()
    torch.manual_seed(1)
    weights = {name: w for name, w in adapted.named_parameters() if "lora_" in name}
    for name, weight in weights.items():
        spread = SPREAD_OF_B[family] if "lora_B" in name else weight.shape[1] ** -0.5
        weight.data = weight.normal_(0, spread).to(STORED_AS[family])
    adapted.save_pretrained(folder, save_embedding_layers=False)
    for weight in weights.values():
        weight.data = weight.float()
    return adapted
