"""Prepares folders in the hub's layout, with the features that transformers and timm give.

Usage: folders.py FOLDER [OWNER/NAME]

With a name, FOLDER gets `network`, a link to that model's snapshot; `images`; and files.safetensors, their features.
Without, it gets a folder like that for each tiny random network, with no images. Each has case-SIZE.safetensors: two
clips of that size, and their features.
"""

import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import sklearn.datasets
import timm
import torch
import transformers as tf
from huggingface_hub import hf_hub_download
from PIL import ExifTags, Image
from safetensors.torch import load_file, save_file
from timm.models._hub import save_for_hf
from torch import Tensor, nn
from transformers.image_utils import load_image

Features = Callable[[Tensor], Tensor]  # from pixels [2, T, S, S, 3]


def save_case(folder: Path, pixels: Tensor, features: Features) -> None:
    tensors = {"pixels": pixels.float().contiguous(), "features": features(pixels).contiguous()}
    save_file(tensors, folder / f"case-{pixels.shape[2]}.safetensors")


def pooled(network: Any, x: Tensor) -> Tensor:
    """What a classifier takes, or would."""
    kind = network.config.model_type
    if kind == "resnet":
        return network.base_model(x).pooler_output.flatten(1)
    if kind != "videomae":
        more = {"interpolate_pos_encoding": True} if kind == "vit" else {}
        return network.base_model(x, **more).last_hidden_state[:, 0]
    if not hasattr(network, "classifier"):
        return network.base_model(x).last_hidden_state.mean(1)
    network.classifier = nn.Identity()
    return network(x).logits


def in_transformers(network: Any, processor: Any) -> Features:
    def features(pixels: Tensor) -> Tensor:
        frames = [Image.fromarray(frame) for frame in pixels.flatten(0, 1).numpy()]
        x = processor(frames, do_resize=False, do_center_crop=False, return_tensors="pt").pixel_values
        return pooled(network.eval(), x.reshape(2, -1, *x.shape[-3:]).squeeze(1))

    return features


def in_timm(network: Any) -> Features:
    mean, std = (torch.tensor(network.pretrained_cfg[key]) for key in ("mean", "std"))
    network.reset_classifier(0)
    return lambda pixels: network.eval()(((pixels[:, 0] / 255 - mean) / std).permute(0, 3, 1, 2))


def write_images(folder: Path) -> list[Path]:
    """Two photographs as they were published, and as other kinds of file."""
    folder.mkdir()
    for source in sklearn.datasets.load_sample_images().filenames:
        shutil.copy(source, folder)
    china, flower = (Image.open(folder / name) for name in ("china.jpg", "flower.jpg"))
    china.resize((2561, 1709)).save(folder / "large.jpg", quality=90)
    china.crop((60, 0, 341, 427)).save(folder / "tall.png")
    turned = Image.Exif()
    turned[ExifTags.Base.Orientation] = 6
    china.transpose(Image.Transpose.ROTATE_90).save(folder / "turned.jpg", quality=90, exif=turned)
    flower.convert("L").save(folder / "grey.jpg", quality=90)
    flower.quantize().save(folder / "palette.png")
    china.crop((0, 150, 640, 301)).save(folder / "wide.png")
    flower.resize((131, 87)).save(folder / "small.png")
    flower.resize((150, 100)).transpose(Image.Transpose.ROTATE_90).save(folder / "small-tall.jpg", quality=90)
    return sorted(folder.iterdir())


def published(folder: Path, name: str) -> None:
    images = [load_image(str(path)) for path in write_images(folder / "images")]
    if name.startswith("timm/"):
        network = timm.create_model("hf-hub:" + name, pretrained=True)
        features = in_timm(network)
        transform = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
        files = network.eval()(torch.stack([transform(image) for image in images]))
    else:
        network, processor = tf.AutoModel.from_pretrained(name), tf.AutoImageProcessor.from_pretrained(name)
        features = in_transformers(network, processor)
        files = pooled(network, processor(images, return_tensors="pt").pixel_values)
    (folder / "network").symlink_to(Path(hf_hub_download(name, "config.json")).parent)
    save_file({"features": files.contiguous()}, folder / "files.safetensors")
    for size in (96, 224):
        pixels = np.stack([np.asarray(image.resize((size, size))) for image in images[:2]])
        save_case(folder, torch.tensor(pixels)[:, None], features)


def season(network: nn.Module) -> Any:
    """Moves every weight from its first value, so that each counts."""
    for weight in network.parameters():
        weight.add_(torch.randn_like(weight) * (0.3 if weight.squeeze().dim() < 3 else 0.05))
    return network


def save_cases(folder: Path, features: Features, frames: int, *sizes: int) -> None:
    for size in sizes:
        save_case(folder, torch.randint(256, (2, frames, size, size, 3), dtype=torch.uint8), features)


SHAPE: dict[str, Any] = {"hidden_size": 12, "num_hidden_layers": 5, "num_attention_heads": 3, "image_size": 24, "patch_size": 4}
SIZES = (11, 24, 37)  # positions are shrunk, kept and enlarged; two sizes have pixels beyond the last patch


def tiny_transformers(root: Path) -> None:
    def save(name: str, network: Any, processor: Any, frames: int = 1, sizes: tuple[int, ...] = SIZES) -> Path:
        folder = root / name / "network"
        season(network).save_pretrained(folder)
        processor.save_pretrained(folder)
        if name == "vit-state-dict":  # transformers 5 has other names in memory than in its files
            torch.save(network.state_dict(), folder / "pytorch_model.bin")
            (folder / "model.safetensors").unlink()
        save_cases(root / name, in_transformers(network, processor), frames, *sizes)
        return folder

    vit = SHAPE | {"intermediate_size": 31, "layer_norm_eps": 0.01}
    save("vit-classifier", tf.ViTForImageClassification(tf.ViTConfig(**vit)), tf.ViTImageProcessor())
    save("vit-unbiased", tf.ViTModel(tf.ViTConfig(**vit, qkv_bias=False)), tf.ViTImageProcessor(do_normalize=False))
    save("vit-state-dict", tf.ViTModel(tf.ViTConfig(**vit)), tf.ViTImageProcessor(rescale_factor=1 / 127.5, image_mean=1))
    save("dinov2", tf.Dinov2ForImageClassification(tf.Dinov2Config(**SHAPE, mlp_ratio=3)), tf.BitImageProcessor())
    registers = tf.Dinov2WithRegistersConfig(**SHAPE, num_register_tokens=3)
    save("dinov2-registers", tf.Dinov2WithRegistersModel(registers), tf.BitImageProcessor())

    decoder: dict[str, Any] = {"decoder_hidden_size": 6, "decoder_num_hidden_layers": 1, "decoder_intermediate_size": 6}
    for kind in (tf.VideoMAEModel, tf.VideoMAEForPreTraining, tf.VideoMAEForVideoClassification):
        for mean in (True, False):
            config = tf.VideoMAEConfig(**vit, **decoder, num_frames=6, use_mean_pooling=mean)
            folder = save(f"{kind.__name__}-mean-{mean}", kind(config), tf.VideoMAEImageProcessor(), 6, (24,))
            if kind is not tf.VideoMAEModel:
                with_first_biases(folder / "model.safetensors")


def with_first_biases(path: Path) -> None:
    """Renames VideoMAE's biases as transformers 4 saved them: it had none for the keys."""
    tensors = {name: t.clone() for name, t in load_file(path).items() if not name.endswith("key.bias")}
    save_file({name.replace("query.bias", "q_bias").replace("value.bias", "v_bias"): t for name, t in tensors.items()}, path)


def tiny_timm(root: Path) -> None:
    arguments: dict[str, Any] = {"embed_dim": 12, "depth": 4, "num_heads": 3}
    for name, patch in (("vit_tiny_patch16_224", 16), ("vit_small_patch14_dinov2", 14), ("vit_small_patch14_reg4_dinov2", 14)):
        arguments["img_size"] = 4 * patch
        network = season(timm.create_model(name, dynamic_img_size=True, **arguments))
        save_for_hf(network, str(root / name / "network"), model_args=arguments, safe_serialization=True)
        save_cases(root / name, in_timm(network), 1, 3 * patch, 4 * patch, 5 * patch)


@torch.no_grad()
def main(folder: Path, name: str | None = None) -> None:
    torch.manual_seed(0)
    if name:
        published(folder, name)
    else:
        tiny_transformers(folder)
        tiny_timm(folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
