"""depthface simulate"""

from pathlib import Path

import click

from app.cli.options import FiniteRange, force_option, output_folder_option
from app.cli.terminal import progress, say
from recognition.models.bundle import SHIPPED
from recognition.models.parts import Part
from sensors.errors import DepthFaceError
from sensors.plural import count

# The simulator's own table is too slow to import for `--help`.
CAMERA_NAMES = (
    *("azure-kinect", "kinect-v2", "kinect-v1", "d415", "d435", "d455"),
    *("azure-kinect-tof", "kinect-v2-tof", "kinect-v1-dots", "d415-stereo", "d435-stereo", "d455-stereo"),
    "d435-held-out",
)
MAX_PEOPLE = 9999


@click.command()
@output_folder_option
@click.option(
    "--camera",
    type=click.Choice(CAMERA_NAMES, case_sensitive=False),
    required=True,
    metavar="CAMERA",
    help=f"One of {', '.join(CAMERA_NAMES)}. The first six only add noise to a sharp face; "
    "the others also distort it, as real cameras do.",
)
@click.option("--people", type=click.IntRange(1, MAX_PEOPLE), required=True, metavar="N")
@click.option(
    "--seed",
    type=click.IntRange(0, 2**64),
    default=0,
    show_default=True,
    metavar="S",
    help="One seed gives the same people on every camera.",
)
@click.option(
    "--face-model",
    type=click.Path(path_type=Path),
    default=SHIPPED.folder / Part.FACE_MODEL,
    metavar="FILE",
    help="The .npz file of heads to draw people from.  [default: the shipped model]",
)
@click.option(
    "--distance",
    "distance_mm",
    type=FiniteRange(250, 3000),
    default=700,
    show_default=True,
    metavar="MM",
    help="From the camera to the nose.",
)
@force_option
def simulate(
    output: Path, camera: str, people: int, seed: int, face_model: Path, distance_mm: float, force: bool
) -> None:
    """Render a folder of made-up people, one subfolder each, to enroll, identify or evaluate."""
    from app.meshes import mesh_file
    from recognition.evaluation.protocol import TRUTH_STEM
    from sensors.files.provenance import check_replaceable, is_marked
    from sensors.simulated.bodies.heads import HeadModel
    from sensors.simulated.catalogue import CAMERAS
    from sensors.simulated.sitting_files import check_sitting, remove_sittings, write_sitting
    from sensors.simulated.subjects import TAKES, Subject

    heads = HeadModel.load(face_model)
    try:
        output.mkdir(parents=True, exist_ok=True)
        if not force and any(output.iterdir()):
            raise DepthFaceError(
                f"{output} is not empty; choose another folder, or write into it", option="overwrite"
            )
        subjects = [Subject(heads, seed, index) for index in range(people)]
        truths = {subject: output / subject.name / f"{TRUTH_STEM}.ply" for subject in subjects}
        for subject in subjects:
            check_sitting(output, subject)
        check_replaceable(truths.values(), overwrite=True)
        for earlier in list(output.glob(f"sim-[0-9]*-[0-9]*/{TRUTH_STEM}.ply")):
            if is_marked(earlier) and not earlier.parent.is_symlink():
                earlier.unlink()
        remove_sittings(output)
        for subject in progress(subjects, unit="person"):
            write_sitting(output, subject, CAMERAS[camera], distance_mm)
            truths[subject].write_bytes(mesh_file(heads.neutral_mm(subject.coefficients), heads.triangles))
    except OSError as error:
        raise DepthFaceError(f"Cannot write {output}: {error.strerror}; choose another place.") from error
    say(f"Wrote {count(people, 'person', 'people')} to {output}, with {sum(TAKES.values())} images each")
