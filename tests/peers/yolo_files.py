"""Writes yolov8n.pt and yolov8n.onnx, with the same random weights, into the present folder.

This needs the Python environment of tests/vision, with that folder on PYTHONPATH.
"""

import torch
import yolo_reference
from ultralytics import YOLO

SIZE_PX = 640

torch.manual_seed(1)
with torch.no_grad():
    names = yolo_reference.numbered(80)
    model = yolo_reference.detector("yolov8n.yaml", names, SIZE_PX).half()
torch.save({"model": model, "train_args": {"imgsz": SIZE_PX}}, "yolov8n.pt")
YOLO("yolov8n.pt").export(format="onnx", imgsz=SIZE_PX, simplify=False)
