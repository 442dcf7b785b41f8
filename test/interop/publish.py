"""Saves a network as its own project would, and case.safetensors: some pixels and the features that it gives them.

Usage: publish.py PROJECT FOLDER
"""

import re
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from torch import Tensor, nn

from model import Encoder, Shape

SLOWFAST_CFG = """
DATA: {NUM_FRAMES: 4, SAMPLING_RATE: 2, TRAIN_CROP_SIZE: 48, MEAN: [0.3, 0.4, 0.5], STD: [0.2, 0.25, 0.3]}
MODEL: {ARCH: slow, MODEL_NAME: ContrastiveModel}
"""


def random_clips(frames: int, size: int, mean: Sequence[float], std: Sequence[float]) -> tuple[Tensor, Tensor]:
    """Pixels [2, T, S, S, 3], and the same as a network's input [2, 3, T, S, S]."""
    pixels = torch.randint(256, (2, frames, size, size, 3)).float()
    return pixels, ((pixels / 255 - torch.tensor(mean)) / torch.tensor(std)).permute(0, 4, 1, 2, 3)


def season(network: nn.Module) -> None:
    """Gives every batch norm a gain, bias and statistics of its own, such that features stay near 1."""
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.Conv3d):
            nn.init.kaiming_normal_(layer.weight, nonlinearity="linear")
        if isinstance(layer, nn.BatchNorm2d | nn.BatchNorm3d):
            state = layer.state_dict()
            state["weight"].uniform_(0.5, 1.2)
            state["bias"].normal_(0, 0.2)
            state["running_mean"].normal_(0, 0.2)
            state["running_var"].uniform_(0.5, 1.5)
    network.eval()


def torchvision(folder: Path) -> tuple[Tensor, Tensor]:
    from torchvision.models import ResNet50_Weights, resnet50

    network, usual = resnet50(), ResNet50_Weights.DEFAULT.transforms()
    season(network)
    save_file(network.state_dict(), folder / "weights.safetensors")
    torch.save(network.to(memory_format=torch.channels_last).state_dict(), folder / "weights.pth")  # not contiguous
    pixels, clips = random_clips(1, 64, usual.mean, usual.std)
    network.fc = nn.Identity()
    return pixels.repeat(1, 3, 1, 1, 1), network(clips[:, :, 0])


def resnet18(folder: Path) -> tuple[Tensor, Tensor]:
    from torchvision.models import ResNet18_Weights, resnet18

    network, usual = resnet18(), ResNet18_Weights.DEFAULT.transforms()
    season(network)
    torch.save(network.state_dict(), folder / "weights.pth")
    pixels, clips = random_clips(1, 45, usual.mean, usual.std)
    network.fc = nn.Identity()
    return pixels.repeat(1, 5, 1, 1, 1), network(clips[:, :, 0])


def r3d(folder: Path) -> tuple[Tensor, Tensor]:
    """An odd number of frames and pixels meets the padding at both ends. Its two relatives are saved too."""
    from torchvision.models.video import R3D_18_Weights, mc3_18, r2plus1d_18, r3d_18

    network, usual = r3d_18(), R3D_18_Weights.DEFAULT.transforms()
    season(network)
    torch.save(network.state_dict(), folder / "weights.pth")
    for relative in (mc3_18, r2plus1d_18):
        torch.save(relative().half().state_dict(), folder / f"{relative.__name__}.pth")
    pixels, clips = random_clips(11, 45, usual.mean, usual.std)
    network.fc = nn.Identity()
    return pixels, network(clips)


def transformers_resnet(folder: Path, block: str, classifier: bool) -> tuple[Tensor, Tensor]:
    import transformers as hf

    widths = [(8 if block == "basic" else 32) << stage for stage in range(4)]
    config = hf.ResNetConfig(embedding_size=8, hidden_sizes=widths, depths=[2, 1, 2, 1], layer_type=block)
    network: Any = (hf.ResNetForImageClassification if classifier else hf.ResNetModel)(config)
    season(network)
    torch.save(network.state_dict(), folder / "weights.pth")
    pixels, clips = random_clips(1, 45, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
    return pixels.repeat(1, 5, 1, 1, 1), network.base_model(clips[:, :, 0]).pooler_output.flatten(1)


def pytorchvideo(folder: Path) -> tuple[Tensor, Tensor]:
    from pytorchvideo.models.hub import slow_r50  # type: ignore

    network = slow_r50()
    season(network)
    torch.save({"model_state": network.state_dict()}, folder / "weights.pyth", _use_new_zipfile_serialization=False)
    pixels, clips = random_clips(3, 64, [0.45] * 3, [0.225] * 3)
    return pixels, nn.Sequential(*network.blocks[:5])(clips).mean((2, 3, 4))


def slowfast_name(name: str) -> str:
    name = name.replace("blocks.0.conv", "s1.pathway0_stem.conv").replace("blocks.0.norm", "s1.pathway0_stem.bn")
    name = re.sub(r"^blocks\.(\d)\.res_blocks\.", lambda m: f"s{int(m[1]) + 1}.pathway0_res", name)
    name = re.sub(r"norm_([abc])", r"\1_bn", re.sub(r"conv_([abc])", r"\1", name))
    return name.replace("branch1_conv", "branch1").replace("branch1_norm", "branch1_bn")


def pyslowfast(folder: Path) -> tuple[Tensor, Tensor]:
    """A small MoCo checkpoint in half precision. PySlowFast is not packaged, so the reference takes its names."""
    network = Encoder(Shape(width=8, blocks=(2, 1, 2, 1)))
    season(network)
    trunk = {slowfast_name(name): t for name, t in network.half().state_dict().items()}
    trunk["head.projection.projection.0.weight"] = torch.zeros(4, 256)
    state = {f"module.backbone.{name}": t for name, t in trunk.items()}
    state |= {f"module.backbone_hist.{name}": t * 0 for name, t in trunk.items()}
    state |= {"module.ptr": torch.tensor([0]), "module.queue_x": torch.zeros(8, 4)}
    optimiser = torch.optim.SGD(network.parameters(), 0.1).state_dict()
    checkpoint = {"epoch": 3, "model_state": state, "optimizer_state": optimiser, "cfg": SLOWFAST_CFG}
    torch.save(checkpoint, folder / "weights.pyth")
    pixels, clips = random_clips(4, 48, [0.3, 0.4, 0.5], [0.2, 0.25, 0.3])
    return pixels, network.float()(clips)


@torch.no_grad()
def main(project: str, folder: Path) -> None:
    torch.manual_seed(0)
    publishers: dict[str, Callable[[Path], tuple[Tensor, Tensor]]] = {
        "torchvision": torchvision,
        "resnet18": resnet18,
        "r3d_18": r3d,
        "transformers-basic": partial(transformers_resnet, block="basic", classifier=False),
        "transformers-bottleneck": partial(transformers_resnet, block="bottleneck", classifier=True),
        "pytorchvideo": pytorchvideo,
        "pyslowfast": pyslowfast,
    }
    pixels, features = publishers[project](folder)
    save_file({"pixels": pixels, "features": features.contiguous()}, folder / "case.safetensors")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
