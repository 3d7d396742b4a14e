"""One reconstructed face as a folder of files."""

import json
from pathlib import Path

import numpy as np
from PIL import Image

from app.cli.output_folder import make_folder
from app.cli.reports import face_record
from recognition.face import Face
from sensors.private_file import private_file

FILE_NAMES = (
    "mesh.ply",
    "neutral.ply",
    "normalized.png",
    "hha.png",
    "curvature.png",
    "patch.png",
    "parameters.json",
)
"""Of either method."""
# Fine enough to lose nothing, while 16 bits still span more than a head's depth.
NORMALIZED_UNIT_MM = 0.005


def write_face_files(folder: Path, face: Face, origin: str, frame_index: int) -> list[str]:
    """Returns the names written."""
    import trimesh

    make_folder(folder)
    fit, images = face.reconstruction, _images(face)
    meshes = {"mesh.ply": fit.vertices_mm} | (
        {"neutral.ply": fit.neutral_vertices_mm} if fit.shape.size else {}
    )
    for name, vertices_mm in meshes.items():
        with private_file(folder / name) as draft:
            trimesh.Trimesh(vertices_mm, fit.triangles, process=False).export(draft, file_type="ply")
    for name, pixels in images.items():
        with private_file(folder / name) as draft:
            Image.fromarray(pixels).save(draft, format="PNG")
    parameters = {
        "source": origin,
        "frame": frame_index,
        **face_record(face),
        "problem": face.problem,
        "quality": round(float(face.quality), 3),
        "shape": fit.shape.tolist(),
        "expression": fit.expression.tolist(),
        "rotation": fit.rotation.tolist(),
        "translation_mm": fit.translation_mm.tolist(),
        "normalized_unit_mm": NORMALIZED_UNIT_MM,
    }
    with private_file(folder / "parameters.json") as draft:
        draft.write_text(json.dumps(parameters, indent=1), encoding="utf-8")
    written = [*meshes, *images, "parameters.json"]
    # What the other method has left here may be of someone else's face.
    for name in set(FILE_NAMES) - set(written):
        if (folder / name).is_file():
            (folder / name).unlink()
    return written


def _images(face: Face) -> dict[str, np.ndarray]:
    images = {"normalized.png": _in_steps(face.normalized_mm)}
    if face.hha is not None:
        images["hha.png"] = face.hha
    if face.curvature is not None and face.patch_mm is not None:
        images["curvature.png"] = (128 + 127 * face.curvature.regions.astype(int)).astype(np.uint8)
        images["patch.png"] = _in_steps(face.patch_mm)
    return images


def _in_steps(height_mm: np.ndarray) -> np.ndarray:
    return np.rint(height_mm / NORMALIZED_UNIT_MM).clip(0, 65535).astype(np.uint16)
