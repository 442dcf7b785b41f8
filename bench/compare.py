"""Time cate beside PyTorch on this machine, turn about, and print a table of medians and ratios.

    python compare.py ../bin/cate                      # every job that suits the device
    python compare.py ../bin/cate --only step --rounds 5
    python compare.py ../bin/cate --ssv2 DIR --kinetics DIR   # your own clips for the `files` jobs
    python compare.py ../bin/cate --only features      # published networks, from video files to features

Without folders of clips, it makes some of the same codec, size and length with the ffmpeg command.
"""

import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import torch

GPU = torch.cuda.is_available()
COPIES = 600 if GPU else 200  # so that neither side gains by remembering a file
CLIPS = {
    "ssv2": ("webm", "size=427x240:rate=12:duration=4", ["-c:v", "libvpx-vp9", "-b:v", "220k", "-g", "999"]),
    "kinetics": ("mp4", "size=340x256:rate=30:duration=10", ["-c:v", "libx264", "-b:v", "420k"]),
}


@dataclass(frozen=True)
class Job:
    kind: str
    shape: str
    videos: int
    steps: int
    clips: str = ""
    prepared: bool = False  # for cate; the peer reads the originals
    peer: bool = True

    def __str__(self) -> str:
        parts = [self.kind, self.shape, self.clips, "prepared" * self.prepared, f"{2 * self.videos} clips"]
        return ", ".join(filter(None, parts))


GPU_JOBS = [
    Job("step", "paper", 16, 30),
    Job("step", "paper", 1024, 3, peer=False),
    Job("files", "paper", 16, 100, "ssv2"),
    Job("files", "paper", 16, 100, "kinetics"),
    Job("files", "paper", 16, 100, "kinetics", prepared=True),
    Job("embed", "paper", 16, 50),
]
CPU_JOBS = [
    Job("step", "small", 16, 20),
    Job("step", "paper", 2, 1),
    Job("files", "small", 16, 16, "ssv2"),
    Job("files", "small", 16, 16, "ssv2", prepared=True),
    Job("embed", "paper", 2, 2),
]
NETWORKS = ["facebook/dinov2-small", "timm/resnet50.a1_in1k"]
VIDEOS = 200 if GPU else 4 * (os.cpu_count() or 1)  # that each network embeds


def run(*command: object) -> str:
    return subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE, text=True).stdout


def folder_of(clips: str, count: int, given: Path | None, scratch: Path) -> Path:
    folder = scratch / f"{clips}-{count}"
    if folder.exists():
        return folder
    folder.mkdir()
    if given:
        sources = sorted(given.iterdir())
    else:
        suffix, source, codec = CLIPS[clips]
        sources = [scratch / f"{clips}.{suffix}"]
    if not sources[0].exists():
        run("ffmpeg", "-v", "error", "-f", "lavfi", "-i", f"testsrc={source}", "-pix_fmt", "yuv420p", *codec, *sources)
    for i in range(count):
        clip = sources[i % len(sources)]
        shutil.copyfile(clip, folder / f"{i}{clip.suffix}")
    return folder


def time_cate(cate: Path, job: Job, folder: Path | None) -> float:
    data = []
    if folder:
        data = [folder.with_name(folder.name + "-prepared") if job.prepared else folder]
        if not data[0].exists():
            run(cate, "prepare", folder, "-o", *data)
    preset = "small" if job.shape == "small" else "kinetics"
    flags = f"--preset {preset} --encode crop,time --dropout none --stride {stride(job)} --batch {job.videos}"
    timing = f"--warmup {warmup(job)} --steps {job.steps} --json"
    return float(json.loads(run(cate, "bench", job.kind, *data, *flags.split(), *timing.split()))["clips_per_second"])


def time_peer(job: Job, folder: Path | None, precision: str) -> float:
    flags = f"--shape {job.shape} --videos {job.videos} --stride {stride(job)} --warmup {warmup(job)} --steps {job.steps}"
    flags += " --compile" * GPU + " --float32" * (precision == "float32")
    script = Path(__file__).with_name("bench.py")
    output = run(sys.executable, script, job.kind, *flags.split(), *(["--folder", folder] if folder else []))
    return 2000 * job.videos / float(re.findall(r"([\d.]+) ms", output)[-1])


def compare_jobs(args: argparse.Namespace, scratch: Path) -> None:
    jobs = [job for job in (GPU_JOBS if GPU else CPU_JOBS) if args.only in str(job)]
    if not jobs:
        return
    print("| Job | cate |", " | ".join(f"PyTorch {p} | Ratio" for p in args.precisions), "|")
    print("| --- " * (2 + 2 * len(args.precisions)) + "|", flush=True)
    for job in jobs:
        folder = folder_of(job.clips, COPIES, getattr(args, job.clips), scratch) if job.clips else None
        rounds = [
            [time_cate(args.cate, job, folder), *(time_peer(job, folder, p) for p in args.precisions if job.peer)]
            for _ in range(args.rounds)
        ]
        ours, *theirs = (statistics.median(column) for column in zip(*rounds, strict=True))
        print(f"| {job} | {ours:.4g} |", *(f"{peer:.4g} | {ours / peer:.2f}× |" for peer in theirs), flush=True)


def time_cate_features(cate: Path, network: str, one: Path, more: Path, precision: str) -> tuple[float, float]:
    """Videos a second beyond the first, and the seconds from launch to the features of a folder of one."""

    def seconds(folder: Path) -> float:
        with tempfile.TemporaryDirectory() as out:
            os.environ["CATE_CACHE"] = out  # so that every run probes its files
            begin = time.perf_counter()
            run(cate, "embed", f"hf://{network}", folder, "-o", Path(out, "features.npy"), "--precision", precision, "--json")
            return time.perf_counter() - begin

    first, whole = (min(seconds(folder) for _ in range(2)) for folder in (one, more))  # the peer has two passes too
    return VIDEOS / (whole - first), first


def time_peer_features(network: str, folder: Path, precision: str, compiled: bool) -> tuple[float, float]:
    script, begin = Path(__file__).with_name("features.py"), time.time()
    timing = json.loads(run(sys.executable, script, network, folder, "--precision", precision, *["--compile"] * compiled))
    return timing["videos_per_second"], timing["ready_at"] - begin


def compare_features(args: argparse.Namespace, scratch: Path) -> None:
    networks = [network for network in NETWORKS if args.only in f"files to features, {network}"]
    if not networks:
        return
    print("\n| Files to features | cate's precision | Videos/s | PyTorch's | Ratio | First video, s | PyTorch's |")
    print("| --- " * 7 + "|", flush=True)
    one, some, more = (folder_of("kinetics", count, args.kinetics, scratch) for count in (1, VIDEOS, VIDEOS + 1))
    for network in networks:
        precisions = ["bfloat16"] if GPU else ["float32", "int16"]
        cates = [time_cate_features(args.cate, network, one, more, p) for p in precisions]  # the first run downloads, for both
        peer, peer_first = max(time_peer_features(network, some, p, args.compile) for p in args.precisions)
        for precision, (ours, first) in zip(precisions, cates, strict=True):
            cells = f"{ours:.3g} | {peer:.3g} | {ours / peer:.2f}× | {first:.1f} | {peer_first:.1f}"
            print(f"| {network} | {precision} | {cells} |", flush=True)


def stride(job: Job) -> int:
    return 2 if job.clips == "ssv2" else 4


def warmup(job: Job) -> int:
    if job.kind == "files":
        return 2 * (os.cpu_count() or 1) + 2  # longer than either loader's queue
    return 3 if job.steps > 3 else 1


def peer_precisions() -> list[str]:
    """On a CPU without instructions for bfloat16, PyTorch emulates it, many times slower than float32."""
    if GPU:
        return ["bfloat16"]
    info = Path("/proc/cpuinfo")
    return ["float32", "bfloat16"] if info.exists() and "bf16" in info.read_text() else ["float32"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cate", type=Path)
    parser.add_argument("--only", default="", help="run the jobs whose names hold this text")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--precisions", nargs="+", choices=["float32", "bfloat16"], default=peer_precisions())
    parser.add_argument("--compile", action="store_true", default=GPU, help="let `features` try torch.compile on a CPU too")
    for name in CLIPS:
        parser.add_argument(f"--{name}", type=Path, help="a flat folder of clips")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        os.environ["CATE_CACHE"] = scratch
        compare_jobs(args, Path(scratch))
        compare_features(args, Path(scratch))


if __name__ == "__main__":
    main()
