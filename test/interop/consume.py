"""Reads something that cate wrote with the package that users would, and prints what it holds as JSON.

Usage: consume.py READER PATH [ARGUMENT...]
"""

import json
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import load_file


def clips_of(case: str) -> NDArray[np.float32]:
    """A case's pixels as [N, 3, T, H, W] in [0, 1]."""
    return np.ascontiguousarray(load_file(case)["pixels"].transpose(0, 4, 1, 2, 3) / np.float32(255))


def run_trunk(trunk: Any, path: str, case: str) -> list[float]:
    """The steps of docs/using.md."""
    import torch
    from safetensors.torch import load_file as load_torch

    trunk.load_state_dict(load_torch(path), strict=True)
    with safe_open(path, "pt") as file:
        mean, std = (torch.tensor(json.loads(file.metadata()[key])).view(3, 1, 1, 1) for key in ("mean", "std"))
        motion = json.loads(file.metadata()["motion"])
    x = (torch.from_numpy(clips_of(case)) - mean) / std
    if motion:
        n = max(x.shape[2] - 1, 1)
        x = x[:, :, -n:] - motion * x[:, :, :n]
    features = trunk.eval()(x)
    return list(features.view(*features.shape[:2], -1).mean(2).flatten().tolist())


def pytorch(path: str, case: str, width: str, *blocks: str) -> list[float]:
    from model import Encoder, Shape

    return run_trunk(Encoder(Shape(width=int(width), blocks=tuple(map(int, blocks)))), path, case)


def pytorchvideo(path: str, case: str) -> list[float]:
    from pytorchvideo.models.hub import slow_r50  # type: ignore

    return run_trunk(slow_r50(head=None), path, case)


def torchvision(path: str, case: str, name: str) -> list[float]:
    """An image network is shown each clip's first frame."""
    from torch import nn
    from torchvision.models import get_model

    trunk = get_model(name)
    trunk.fc = nn.Identity()
    if name.startswith("resnet"):
        trunk.register_forward_pre_hook(lambda _, inputs: inputs[0][:, :, 0])
    return run_trunk(trunk, path, case)


def onnxruntime(path: str, case: str, *sizes: str) -> dict[str, dict[str, list[float]]]:
    """Every output, for a batch of each size. A batch repeats the case's clips in turn."""
    from onnx.checker import check_model
    from onnxruntime import InferenceSession

    check_model(path, full_check=True)
    session, clips = InferenceSession(path), clips_of(case)
    names = [output.name for output in session.get_outputs()]
    found = {}
    for size in sizes:
        batch = clips[np.arange(int(size)) % len(clips)]
        outputs = session.run(names, {"clips": batch})
        found[size] = {name: output.ravel().tolist() for name, output in zip(names, outputs, strict=True)}
    return found


def video(path: str, case: str, length: str) -> list[float]:
    """The probabilities of a video of so many ticks, whose windows the case holds, as docs/using.md computes them."""
    from onnx.checker import check_model
    from onnxruntime import InferenceSession

    check_model(path, full_check=True)
    session, ticks = InferenceSession(path), int(length)
    about = {key: json.loads(value) for key, value in session.get_modelmeta().custom_metadata_map.items()}
    span = (about["frames"] - 1) * about["stride"] + 1
    last, n = max(ticks - span, 0), about["windows"]
    starts = last * np.arange(n) // (n - 1) if n > 1 else np.array([last // 2])
    inputs = {"clips": clips_of(case), "spans": np.stack([starts, starts + span], 1).astype(np.float32) / ticks}
    (probabilities,) = session.run(["probabilities"], {i.name: inputs[i.name] for i in session.get_inputs()})
    return [float(p) for p in probabilities.ravel()]


def numpy(path: str) -> dict[str, Any]:
    rows = np.load(path)
    return {"type": str(rows.dtype), "rows": rows.tolist()}


def tensorboard(run: str) -> list[dict[str, float]]:
    from tensorboard.backend.event_processing.event_multiplexer import EventMultiplexer

    events = EventMultiplexer().AddRunsFromDirectory(run).Reload()
    losses = [event for name in events.Runs() for event in events.Scalars(name, "train/loss")]
    return [{"step": event.step, "loss": event.value} for event in losses]


if __name__ == "__main__":
    readers: list[Any] = [pytorch, pytorchvideo, torchvision, onnxruntime, video, numpy, tensorboard]
    read = {reader.__name__: reader for reader in readers}[sys.argv[1]]
    print(json.dumps(read(*sys.argv[2:])))
