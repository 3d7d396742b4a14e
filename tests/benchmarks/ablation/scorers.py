"""The shape, NetF's features and both as the embedding, and NetN's shape in place of the refined one.

Each arm gets its discriminant from the same fits of rendered people, and its calibration from the real people
other than the one who is probed.
"""

import numpy as np
import torch

from recognition.deep.scoring import DeepMatcher
from recognition.methods import load_recognizer
from recognition.training.deep.calibration import real_faces
from recognition.training.deep.fits import fitted_people
from recognition.training.deep.scorer import net_f_features, rendered_faces
from tests.benchmarks import real_faces as kinect2
from tests.benchmarks.rendered.stills import KINECT
from tests.benchmarks.rendered_faces import net_n_alone

ARMS = {
    "fused (shipped)": ("shape", "net_f"),
    "linear": ("shape",),
    "NetF": ("net_f",),
    "linear, without refinement": ("guess",),
}
FAR = 0.001


def scorers(recipe, subjects):
    recognizer = load_recognizer("deep", "cpu")
    fits = fitted_people(recipe, "shape", "guess", "population")
    training = {key: value.numpy() for key, value in fits.items()}
    training["net_f"] = net_f_features(recipe, fits["shape"])
    shots = [("enroll", 0), *(("expression", take) for take in range(4)), ("yaw", 0), ("yaw", 1)]
    rendered = _parts(
        recognizer,
        ([s.sit(KINECT.sensor, KINECT.distance_mm, *shot).frame for shot in shots] for s in subjects),
    )
    real = _parts(recognizer, map(kinect2.frames_of, kinect2.people()))
    (still,) = kinect2.ONE_SHOT

    print(f"  one-shot rank-1 and TAR at {FAR:.1%} FAR, in %")
    for arm, keys in ARMS.items():
        statistics = rendered_faces([training[key] for key in keys], training["population"])
        people, sitters = (np.concatenate([parts[key] for key in keys], axis=2) for parts in (real, rendered))
        matcher = DeepMatcher(statistics.spaces(statistics.uncalibrated()), sitters[:, :1])
        left_out = []
        for row, frames in enumerate(people):
            spaces = statistics.spaces(real_faces(np.delete(people, row, axis=0), statistics))
            left_out.append(DeepMatcher(spaces, people[:, [still]]).compare(np.delete(frames, still, axis=0)))
        _show(arm, matcher.compare(sitters[:, 1:]), np.array(left_out))

    people, sitters = (
        p["net_f"] / np.linalg.norm(p["net_f"], axis=2, keepdims=True) for p in (real, rendered)
    )
    _show(
        "NetF by plain cosine, as in the paper",
        sitters[:, 1:] @ sitters[:, 0].T,
        np.delete(people, still, axis=1) @ people[:, still].T,
    )


@torch.inference_mode()
def _parts(recognizer, people):
    """Each part's array (people, frames, E), from each person's frames. NaN where no face is found."""
    modes = recognizer.stages.model.shape_modes
    columns = modes + recognizer.stages.net_f.body[-1].out_features + modes

    def row(frame):
        faces = recognizer.analyze(frame)
        if not faces:
            return np.full(columns, np.nan, np.float32)
        return np.r_[faces[0].embedding, net_n_alone(recognizer, frame).coefficients[0, :modes]]

    rows = np.array([[row(frame) for frame in frames] for frames in people])
    return dict(zip(("shape", "net_f", "guess"), np.split(rows, [modes, -modes], axis=2), strict=True))


def _show(arm, rendered, real):
    """From scores (people, probes, people)."""
    figures = []
    for title, scores in (("rendered", rendered), ("real", real)):
        own = np.eye(len(scores), dtype=bool)[:, None]
        genuine, others = np.diagonal(scores, axis1=0, axis2=2).T, np.where(own, np.nan, scores)
        rank_1, tar = genuine > np.fmax.reduce(others, axis=2), genuine > np.nanquantile(others, 1 - FAR)
        figures.append(f"{title} {100 * rank_1.mean():.1f} and {100 * tar.mean():.1f}")
    print(f"    {arm}: {', '.join(figures)}", flush=True)
