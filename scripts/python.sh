#!/bin/bash
# Prints the path of a Python that has the packages which cate is checked against: the one given if it has them,
# or else one that is made under .tools/ from conda-forge. The product itself needs no Python.
set -euo pipefail

prefix=$PWD/.tools/python
packages=(python=3.11 pytorch-cpu=2.10 torchvision=0.26 safetensors=0.8 scikit-learn=1.9 'py-opencv=4.13=headless*'
	pytorchvideo=0.1.5 onnx=1.21 'onnxruntime=1.26=*cpu' tensorboard=2.20 transformers=5.17 timm=1.0 ruff=0.16 mypy=2.3)
modules=(torch torchvision safetensors sklearn cv2 onnx onnxruntime tensorboard transformers timm ruff mypy)

# complete prints the interpreter's full path, and fails unless it has every module.
complete() {
	"$1" -c 'import importlib.util, sys
if not all(map(importlib.util.find_spec, sys.argv[1:])): sys.exit(1)
print(sys.executable)' "${modules[@]}"
}

if [ -n "${1:-}" ]; then
	complete "$1" && exit
	echo "$1 lacks some of: ${modules[*]}. Using .tools/python instead." >&2
fi

# The list is written last, so an environment that is half made or out of date is made again.
if [ "$(cat "$prefix/packages.txt" 2>/dev/null)" != "${packages[*]}" ]; then
	conda=$(command -v micromamba mamba conda | sed -n 1p) || true
	if [ -z "$conda" ]; then
		echo "Install micromamba, mamba or conda, or set PYTHON to an interpreter that has: ${modules[*]}" >&2
		exit 1
	fi
	echo "Making a Python environment in .tools/python" >&2
	rm -rf "$prefix"
	"$conda" create -y -q -p "$prefix" --override-channels -c conda-forge "${packages[@]}" >&2
	echo "${packages[*]}" >"$prefix/packages.txt"
fi
complete "$prefix/bin/python"
