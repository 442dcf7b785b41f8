"""Time PyTorch from video files to features: a published image network on 8 frames a video, at 224 pixels.

    python features.py facebook/dinov2-small DIR
    python features.py timm/resnet50.a1_in1k DIR --compile    # also try torch.compile, which takes minutes

It tries each form of the network on one video and keeps the fastest. It then reads DIR twice, with and without decoding
ahead, and reports the faster pass. Start-up is reported apart, and is that of the plain form.
"""

import argparse
import copy
import json
import time
import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.fx.experimental.optimization import fuse

from frames import spaced_frames

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
SIZE, SHORT_SIDE = 224, 256
MEAN, STD = (torch.tensor(rgb, device=DEVICE).view(3, 1, 1) * 255 for rgb in ([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]))

Network = Callable[[Tensor], Tensor]


class Pooled(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixels: Tensor) -> Tensor:
        return self.model(pixels).pooler_output


def load(name: str) -> nn.Module:
    if name.startswith("timm/"):
        import timm  # each library is imported only if it is needed, since that counts as start-up

        return fuse(timm.create_model(f"hf-hub:{name}", pretrained=True, num_classes=0).eval())  # folds batch norm
    from transformers import AutoModel

    return Pooled(AutoModel.from_pretrained(name, attn_implementation="sdpa")).eval()


def decode(path: Path) -> Tensor:
    """The centres of the video's frames, as bytes [8, 3, SIZE, SIZE] with channels last."""
    frames = spaced_frames(path, ends=True)
    height, width = frames.shape[1:3]
    side = min(height, width) * SIZE // SHORT_SIDE
    centres = frames[:, (height - side) // 2 :, (width - side) // 2 :][:, :side, :side]
    scaled = np.stack([cv2.resize(frame, (SIZE, SIZE), interpolation=cv2.INTER_CUBIC) for frame in centres])
    return torch.from_numpy(scaled).permute(0, 3, 1, 2)


def normalised(frames: Tensor, dtype: torch.dtype) -> Tensor:
    return ((frames.to(DEVICE) - MEAN) / STD).to(dtype)


def seconds(network: Network, videos: Iterable[Tensor], dtype: torch.dtype) -> float:
    begin = time.perf_counter()
    with torch.inference_mode():
        for frames in videos:
            network(normalised(frames, dtype)).mean(0).cpu()
    return time.perf_counter() - begin


def other_forms(model: nn.Module, example: Tensor, compiled: bool) -> dict[str, Network]:
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        forms: dict[str, Network] = {"TorchScript": torch.jit.optimize_for_inference(torch.jit.trace(model, example))}
    if compiled:
        forms["torch.compile"] = torch.compile(copy.deepcopy(model), options={"freezing": True})
    return forms


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--precision", choices=["float32", "bfloat16"], default="float32")
    parser.add_argument("--compile", action="store_true")
    args = parser.parse_args()

    cv2.setNumThreads(1)
    torch.backends.cudnn.benchmark = True
    paths, dtype = sorted(args.folder.iterdir()), getattr(torch, args.precision)
    model = load(args.model).to(DEVICE, dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
    first = decode(paths[0])
    seconds(model, [first], dtype)
    ready = time.time()

    forms = {"eager": model, **other_forms(model, normalised(first, dtype), args.compile)}
    trials = {name: min(seconds(form, [first], dtype) for _ in range(3)) for name, form in forms.items()}
    best = min(trials, key=trials.__getitem__)
    with ThreadPoolExecutor(max(torch.get_num_threads() // 2, 1)) as pool:
        fastest = min(seconds(forms[best], each(decode, paths), dtype) for each in (map, pool.map))
    print(json.dumps({"videos_per_second": len(paths) / fastest, "form": best, "trials": trials, "ready_at": ready}))


if __name__ == "__main__":
    main()
