"""Score a recipe on the training subjects of UTD-MHAD, leaving its test split unread.

    python held_out.py ../bin/cate utd-mhad/ --preset fast --steps 500

DATA holds train.csv, whose videos are named aACTION_sSUBJECT_tTAKE. Flags after it go to `cate pretrain`, which sees
every training subject but the last. Each subject is then classified by a probe fitted on the others.
"""

import argparse
import csv
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def read_list(path: Path) -> NDArray[np.str_]:
    """Rows of path and label."""
    with path.open(newline="") as file:
        return np.array([[row["path"], row["label"]] for row in csv.DictReader(file)])


def subjects_of(rows: NDArray[np.str_]) -> NDArray[np.int_]:
    return np.array([int(re.findall(r"_s(\d+)_t", path)[-1]) for path in rows[:, 0]])


def write_list(folder: Path, rows: NDArray[np.str_], data: Path) -> Path:
    folder.mkdir()
    with (folder / "train.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("path", "label"), *((data.resolve() / path, label) for path, label in rows)])
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cate")
    parser.add_argument("data", type=Path)
    args, recipe = parser.parse_known_args()
    rows = read_list(args.data / "train.csv")
    subjects = subjects_of(rows)
    last = subjects.max()
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        seen, every = write_list(work / "seen", rows[subjects != last], args.data), write_list(work / "every", rows, args.data)
        subprocess.run([args.cate, "pretrain", seen, "-o", work / "run", "--all", *recipe], check=True)
        subprocess.run([args.cate, "embed", work / "run", every, "-o", work / "features.npy"], check=True)
        features, rows = np.load(work / "features.npy"), read_list(work / "features.csv")
    labels, subjects = rows[:, 1], subjects_of(rows)
    probe = make_pipeline(StandardScaler(), LogisticRegression(C=0.1, max_iter=200, tol=1e-3))
    right = cross_val_predict(probe, features, labels, groups=subjects, cv=LeaveOneGroupOut()) == labels
    unseen = right[subjects == last]
    print(f"top-1 {100 * right.mean():.1f}; on subject {last}, whom pretraining left out, {100 * unseen.mean():.1f}")


if __name__ == "__main__":
    main()
