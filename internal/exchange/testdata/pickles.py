"""Writes the files that checkpoint_test.go reads. Run it in this folder."""

import argparse
import collections
import os
import pathlib
import pickle
from collections.abc import Callable

import numpy as np
import torch


class Command:
    """Python's own unpickler would run this, and leave a file named `ran`."""

    def __reduce__(self) -> tuple[Callable[[str], int], tuple[str]]:
        return os.system, ("touch ran",)


def main() -> None:
    table = torch.arange(6.0).reshape(2, 3)
    padded = torch.zeros(3, 7)
    padded[1:, 1::2] = table
    state = collections.OrderedDict(
        plain=table,
        transposed=table.T.contiguous().T,
        sliced=padded[1:, 1::2],
        half=table.half(),
        bfloat=table.bfloat16(),
        double=table.double(),
        parameter=torch.nn.Parameter(table.clone()),
    )
    checkpoint = {
        "state_dict": state,
        "cfg": "text",
        "args": argparse.Namespace(out=pathlib.PurePosixPath("run"), device=torch.device("cpu"), dtype=torch.half),
        "scores": [np.float64(0.5), np.arange(3), collections.deque([1]), {2}],
        "optimizer": collections.defaultdict(dict, {0: {"momentum": torch.ones(2)}}),
        "hook": Command(),
    }
    torch.save(checkpoint, "zip.pth")
    torch.save(checkpoint, "legacy.pth", _use_new_zipfile_serialization=False)
    torch.save(torch.nn.Linear(1, 1), "module.pth")
    torch.save({"huge": torch.zeros(1).expand(1 << 20, 1 << 20)}, "expanded.pth")
    pathlib.Path("caffe2.pkl").write_bytes(pickle.dumps({"blobs": {"conv1_w": np.zeros(2)}}, 2))


if __name__ == "__main__":
    main()
