"""Write sklearn.json: what scikit-learn gives on small fixed inputs, for the Go tests to match."""

import json
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

Floats = NDArray[np.float64]
Labels = NDArray[np.int64]
RNG = np.random.default_rng(0)


def matrix(values: Floats) -> dict[str, object]:
    return {"Rows": values.shape[0], "Cols": values.shape[1], "Data": values.round(6).ravel().tolist()}


def features(labels: Labels) -> Floats:
    """Overlapping classes, in columns of very different scales, with one constant and one repeated."""
    x = (np.sin(np.outer(labels + 1, np.arange(1, 6))) + RNG.normal(size=(len(labels), 5))) * [1, 10, 0.1, 3, 1]
    return np.column_stack([x + [0, 20, 0, 0, 1], np.full(len(labels), 0.3), x[:, 0]]).round(2)


def probe_case(train: list[int], test: list[int], classes: int) -> dict[str, object]:
    y, test_y = RNG.choice(train, 70), RNG.choice(test, 12)
    x, test_x = features(y), features(test_y)
    model = make_pipeline(StandardScaler(), LogisticRegression(C=0.1, tol=1e-10, max_iter=10_000)).fit(x, y)
    probabilities = np.zeros((len(test_x), classes))
    probabilities[:, model.classes_] = model.predict_proba(test_x)
    neighbours = NearestNeighbors(n_neighbors=50, metric="cosine").fit(x).kneighbors(test_x)[1]
    hits = y[neighbours] == test_y[:, None]
    return {
        "Train": matrix(x),
        "TrainLabels": y.tolist(),
        "Test": matrix(test_x),
        "TestLabels": test_y.tolist(),
        "Probabilities": matrix(probabilities),
        "Neighbours": neighbours[:, :5].tolist(),
        "Recall": {k: 100 * hits[:, :k].any(axis=1).mean() for k in (1, 5, 10, 20, 50)},
    }


def metrics_case(present: list[int], classes: int) -> dict[str, object]:
    """Scores take only four values, so ties are everywhere."""
    y, scores, every = RNG.choice(present, 40), RNG.integers(0, 4, (40, classes)) / 4, np.arange(classes)
    precision = [100 * metrics.average_precision_score(y == k, scores[:, k]) if k in y else 0 for k in every]
    return {
        "Scores": matrix(scores),
        "Labels": y.tolist(),
        "Want": {
            "Top1": 100 * metrics.accuracy_score(y, scores.argmax(axis=1)),
            "Top5": 100 * metrics.top_k_accuracy_score(y, scores, k=5, labels=every) if classes > 5 else 100,
            "Confusion": metrics.confusion_matrix(y, scores.argmax(axis=1), labels=every).tolist(),
            "AveragePrecision": precision,
            "MeanAveragePrecision": np.mean([precision[k] for k in np.unique(y)]),
        },
    }


def main() -> None:
    cases = {
        "Probes": {
            "two classes": probe_case([0, 0, 1], [0, 1], 2),
            "uneven classes": probe_case([0, 0, 0, 0, 1, 1, 2, 3, 4, 5], [0, 1, 2, 3, 4, 5], 6),
            "a class missing from each split": probe_case([0, 2, 3], [0, 1, 2], 4),
            "two of three classes seen": probe_case([1, 2], [0, 1, 2], 3),
        },
        "Metrics": {
            "two classes": metrics_case([0, 1], 2),
            "nine classes, two missing": metrics_case([0, 1, 2, 4, 5, 6, 7], 9),
        },
    }
    Path(__file__).with_name("sklearn.json").write_text(json.dumps(cases, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
