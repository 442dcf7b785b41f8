#!/bin/bash
# Checks every tracked Python file with the ruff and mypy of the interpreter given.
set -euo pipefail

python=$1
mapfile -d '' files < <(git ls-files -z '*.py')

"$python" -m ruff check "${files[@]}"
"$python" -m mypy "${files[@]}"
