"""The peer of `cate train`: a frozen DINOv2-small, the mean of 8 frames, then logistic regression.

    python probe.py DIR                                # DIR has train.csv and test.csv: path, label and, if known, group
    python probe.py DIR --features kept.npz            # a second call reads the features from there
    python probe.py DIR --features kept.npz --shots 3  # three labels a class, over several draws

Features are standardised. The regularisation is chosen by cross-validation within the training split, which keeps each
group on one side.
"""

import argparse
import csv
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedGroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from frames import spaced_frames

STRENGTHS = np.logspace(2, -4, 7)  # scikit-learn's C; of equals, the first wins
FOLDS = 5


@dataclass(frozen=True)
class Split:
    features: np.ndarray
    labels: np.ndarray
    groups: np.ndarray

    def take(self, rows: np.ndarray) -> "Split":
        return Split(self.features[rows], self.labels[rows], self.groups[rows])


def embed(name: str, paths: list[Path]) -> np.ndarray:
    import torch  # these take seconds, which a call with kept features need not spend
    from transformers import AutoImageProcessor, AutoModel

    processor, model = AutoImageProcessor.from_pretrained(name), AutoModel.from_pretrained(name).eval()
    with torch.inference_mode():
        inputs = (processor(images=list(spaced_frames(path)), return_tensors="pt") for path in paths)
        return np.stack([model(**frames).pooler_output.flatten(1).mean(0).numpy() for frames in inputs])


def features_of(name: str, paths: list[Path], kept: Path | None) -> tuple[np.ndarray, float]:
    """The videos' features, and the seconds that they took when they were computed."""
    key = np.array([name, *(str(path.resolve()) for path in paths)])
    if kept and kept.exists():
        stored = np.load(kept)
        if not np.array_equal(stored["key"], key):
            raise SystemExit(f"{kept} has the features of another model or of other videos")
        return stored["features"], float(stored["seconds"])
    begin = time.perf_counter()
    features = embed(name, paths)
    seconds = time.perf_counter() - begin
    if kept:
        with kept.open("wb") as file:
            np.savez(file, key=key, features=features, seconds=seconds)
    return features, seconds


def top1(train: Split, test: Split) -> tuple[float, float]:
    """The percentage of the test split that is right, and the C that was chosen."""
    probe = make_pipeline(StandardScaler(), LogisticRegression(max_iter=2000))
    folds = min(FOLDS, *(len(set(train.groups[train.labels == label])) for label in set(train.labels)))
    if folds > 1:
        search = GridSearchCV(probe, {"logisticregression__C": STRENGTHS}, cv=StratifiedGroupKFold(folds))
        probe = search.fit(train.features, train.labels, groups=train.groups).best_estimator_
    else:  # a class has one group, so nothing can be held out
        probe.fit(train.features, train.labels)
    return 100 * probe.score(test.features, test.labels), probe[-1].C


def few(train: Split, shots: int, seed: int) -> Split:
    random = np.random.default_rng(seed)
    by_class = (np.flatnonzero(train.labels == label) for label in np.unique(train.labels))
    return train.take(np.concatenate([random.permutation(rows)[:shots] for rows in by_class]))


def read_list(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="facebook/dinov2-small")
    parser.add_argument("--features", type=Path, help="a file to keep the features in")
    parser.add_argument("--shots", type=int, help="labels a class; by default all")
    parser.add_argument("--draws", type=int, default=10, help="of the labels, with --shots")
    args = parser.parse_args()

    train_rows, test_rows = read_list(args.folder / "train.csv"), read_list(args.folder / "test.csv")
    rows = train_rows + test_rows
    features, seconds = features_of(args.model, [args.folder / row["path"] for row in rows], args.features)
    whole = Split(features, np.array([row["label"] for row in rows]), np.array([row.get("group") or row["path"] for row in rows]))
    train, test = (whole.take(part) for part in np.split(np.arange(len(rows)), [len(train_rows)]))

    begin = time.perf_counter()
    if args.shots:
        scores = [top1(few(train, args.shots, seed), test)[0] for seed in range(args.draws)]
        result = f"{np.mean(scores):.1f}% ± {np.std(scores):.1f} (s.d. of {args.draws} draws of {args.shots} labels a class)"
    else:
        score, strength = top1(train, test)
        result = f"{score:.1f}% (all {len(train_rows)} labels, C = {strength:g})"
    print(f"{args.model} on {len(test_rows)} test videos: top-1 {result}")
    print(f"{seconds:.1f} s for the features of {len(rows)} videos, {time.perf_counter() - begin:.1f} s to fit")


if __name__ == "__main__":
    main()
