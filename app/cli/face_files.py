"""One reconstructed face as a folder of files."""

from pathlib import Path

import numpy as np

from app.cli.output_folder import check_free, make_folder
from app.cli.reports import face_record
from app.meshes import mesh_file
from recognition.face import Face
from sensors.files.provenance import marked_json, marked_png
from sensors.private_file import private_file

FILE_NAMES = (
    "mesh.ply",
    "neutral.ply",
    "head.ply",
    "normalized.png",
    "hha.png",
    "curvature.png",
    "patch.png",
    "parameters.json",
)
"""Of either method."""
# Fine enough to lose nothing, while 16 bits still span more than a head's depth.
NORMALIZED_UNIT_MM = 0.005


def write_face_files(
    folder: Path,
    face: Face,
    head: tuple[np.ndarray, np.ndarray] | None,
    origin: str,
    frame_index: int,
    force: bool,
) -> list[str]:
    """`head` is a mesh's vertices and triangles. Returns the names written."""
    fit, images = face.reconstruction, _images(face)
    contents = {"mesh.ply": mesh_file(fit.vertices_mm, fit.triangles)}
    if fit.shape.size:
        contents["neutral.ply"] = mesh_file(fit.neutral_vertices_mm, fit.triangles)
    if head:
        contents["head.ply"] = mesh_file(*head)
    contents |= {name: marked_png(pixels) for name, pixels in images.items()}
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
        "features": face.features.tolist(),
        "embedding": face.embedding.tolist(),
    }
    contents["parameters.json"] = marked_json(parameters, indent=1)
    check_free(folder, FILE_NAMES, force)
    make_folder(folder)
    for name, content in contents.items():
        with private_file(folder / name) as draft:
            draft.write_bytes(content)
    # What the other method has left here may be of someone else's face.
    for name in FILE_NAMES - contents.keys():
        (folder / name).unlink(missing_ok=True)
    return list(contents)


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
