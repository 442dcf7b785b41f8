"""Evenly spaced frames of a video file, for the image networks that cate is compared with."""

from pathlib import Path

import cv2
import numpy as np

FRAMES = 8


def spaced_frames(path: Path, ends: bool = False) -> np.ndarray:
    """The middle frame of each of FRAMES equal parts, as RGB bytes [FRAMES, H, W, 3].

    With ends, they run from the first frame to the last instead, as `cate embed`'s do.
    """
    video = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    length = int(video.get(cv2.CAP_PROP_FRAME_COUNT))
    wanted = [(2 * part + 1) * length // (2 * FRAMES) for part in range(FRAMES)]
    if ends:
        wanted = [(length - 1) * part // (FRAMES - 1) for part in range(FRAMES)]
    frames = {i: video.retrieve()[1] for i in range(wanted[-1] + 1) if video.grab() and i in wanted}
    if not frames:
        raise ValueError(f"{path} has no frame that OpenCV can decode")
    last = max(frames)  # a header may promise more frames than there are
    return np.stack([cv2.cvtColor(frames[min(i, last)], cv2.COLOR_BGR2RGB) for i in wanted])
