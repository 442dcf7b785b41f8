"""Writes the other ways of pickling a tensor that checkpoint_test.go reads. Run it in this folder.

Today's PyTorch cannot write the old formats, so they are assembled here, and torch.load must then read them.
"""

import io
import pathlib
import pickle
import struct
import tarfile
import zipfile
from collections.abc import Callable

import torch

TABLE = torch.arange(6.0).reshape(2, 3)
MAGIC = 0x1950A86A20F9469CFC6C


class Subclass(torch.Tensor):
    """Pickled by way of _rebuild_from_type_v2."""


class Call:
    """Pickled as a call."""

    def __init__(self, function: Callable[..., object], *arguments: object) -> None:
        self.reduced = function, arguments

    def __reduce__(self) -> tuple[Callable[..., object], tuple[object, ...]]:
        return self.reduced


def text(value: str) -> bytes:
    return b"U" + bytes([len(value)]) + value.encode()


def long(value: int) -> bytes:
    """Python 2's long, in which zero has no bytes."""
    return b"\x8a\x01" + bytes([value]) if value else b"\x8a\x00"


def group(*parts: bytes) -> bytes:
    return b"(" + b"".join(parts) + b"t"


def named(module: str, name: str) -> bytes:
    return f"c{module}\n{name}\n".encode()


def whole(body: bytes) -> bytes:
    return b"\x80\x02" + body + b"."


def ordered(**values: bytes) -> bytes:
    """Python 2's OrderedDict, which is called with its items."""
    pairs = b"".join(b"](" + text(key) + value + b"e" for key, value in values.items())
    return whole(named("collections", "OrderedDict") + b"](" + pairs + b"e\x85R")


def floats(*values: float) -> bytes:
    return struct.pack(f"<q{len(values)}f", len(values), *values)


def variable(data: bytes) -> bytes:
    return named("torch.nn.parameter", "Parameter") + b")\x81" + group(data, b"NN\x88\x89") + b"b"


def python2() -> bytes:
    def layout(offset: int, part: bytes = b"N") -> bytes:
        storage = group(text("storage"), named("torch", "FloatStorage"), text("7"), text("cpu"), long(8), part) + b"Q"
        size = named("torch", "Size") + group(group(long(2), long(3))) + b"R"
        return group(storage, long(offset), size, group(long(3), long(1)))

    rebuild = named("torch._utils", "_rebuild_tensor")
    first = rebuild + layout(2) + b"R"
    state = ordered(
        first=first,
        part=rebuild + layout(0, group(text("8"), long(2), long(6))) + b"R",
        state=named("torch", "FloatTensor") + b")R" + layout(2) + b"b",
        variable=variable(first),
        called=named("torch.nn.parameter", "Parameter") + group(first, b"\x88") + b"R",
    )
    before = b"".join(pickle.dumps(value, 2) for value in (MAGIC, 1001, {"little_endian": True}))
    return before + state + pickle.dumps(["7"], 2) + floats(9, 9, 0, 1, 2, 3, 4, 5)


def tar() -> bytes:
    def storage(key: int, *values: float) -> bytes:
        return whole(group(long(key), text("cpu"), named("torch", "FloatStorage"))) + floats(*values)

    def tensor(key: int, storage: int, strides: tuple[int, int], offset: int) -> bytes:
        record = whole(group(long(key), long(storage), named("torch", "FloatTensor")))
        return record + struct.pack("<ii5q", 2, -1, 2, 3, *strides, offset)

    members = {
        "pickle": ordered(parameter=variable(text("11") + b"Q"), part=text("12") + b"Q", transposed=text("13") + b"Q"),
        "tensors": whole(long(3)) + tensor(11, 1, (3, 1), 2) + tensor(12, 3, (3, 1), 1) + tensor(13, 2, (1, 2), 0),
        "storages": whole(long(2))
        + storage(1, 9, 9, 0, 1, 2, 3, 4, 5)
        + storage(2, 0, 3, 1, 4, 2, 5)
        + pickle.dumps([(3, 1, 1, 7)], 2),
    }
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w:", format=tarfile.PAX_FORMAT) as archive:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return file.getvalue()


def big_endian() -> None:
    state = {"float": TABLE, "half": TABLE.half(), "double": TABLE.double()}
    little = io.BytesIO()
    torch.save(state, little)
    swapped = {f"archive/data/{i}": value.numpy().byteswap().tobytes() for i, value in enumerate(state.values())}
    swapped["archive/byteorder"] = b"big"
    with zipfile.ZipFile(little) as source, zipfile.ZipFile("bigendian.pth", "w", zipfile.ZIP_DEFLATED) as archive:
        for name in source.namelist():
            archive.writestr(zipfile.ZipInfo(name), swapped.get(name) or source.read(name), zipfile.ZIP_DEFLATED)


def main() -> None:
    pathlib.Path("python2.pth").write_bytes(python2())
    pathlib.Path("tar.pth").write_bytes(tar())
    big_endian()
    attribute, parameter = TABLE.clone(), torch.nn.Parameter(TABLE.clone())
    attribute.__dict__["note"] = parameter.__dict__["note"] = "text"
    state = {
        "attribute": attribute,
        "parameter": parameter,
        "subclass": TABLE.as_subclass(Subclass),
        "negated": torch._neg_view(-TABLE),
        "device": Call(torch._utils._rebuild_device_tensor_from_cpu_tensor, TABLE, torch.float32, "cpu", False),
        "fc.weight": TABLE.to_sparse(),
    }
    torch.save(state, "subclass.pth", pickle_protocol=4)
    for name in "python2.pth", "tar.pth", "bigendian.pth", "subclass.pth":
        for value in torch.load(name, weights_only=False).values():
            assert value.to_dense().tolist() == TABLE.tolist()

    for name, value in {
        "sparse": TABLE.to_sparse(),
        "quantised": torch.quantize_per_tensor(TABLE, 1.0, 0, torch.qint8),
        "meta": TABLE.to("meta"),
        "float8": TABLE.to(torch.float8_e4m3fn),
        "integer": TABLE.to(torch.int8),
    }.items():
        torch.save({"conv1.weight": value}, f"{name}.pth", _use_new_zipfile_serialization=False)
    torch.save({"net": {"conv1.weight": TABLE}, "epoch": 1}, "elsewhere.pth", _use_new_zipfile_serialization=False)
    torch.jit.script(torch.nn.Identity()).save("script.pt")


if __name__ == "__main__":
    main()
