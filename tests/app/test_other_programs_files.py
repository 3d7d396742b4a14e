"""Rendered people as other programs save them, from the file to the name."""

from tests.command_line import depthface, identified


def names_by_file(paths):
    return {
        path.name: [face["name"] for frame in identified(path) for face in frame["faces"]] for path in paths
    }


def test_recordings_clouds_and_images(shared_data):
    folder = shared_data / "failing" / "formats"
    depthface("enroll", "--folders", folder / "people")
    cases = list((folder / "cases").iterdir())
    assert len(cases) >= 6
    assert names_by_file(cases) == {path.name: ["P0"] for path in cases}


def test_scans(shared_data):
    folder = shared_data / "failing" / "formats" / "scans"
    depthface("enroll", "Ada", folder / "clean.glb")
    scans = [path for path in folder.iterdir() if path.name != "clean.glb"]
    assert names_by_file(scans) == {path.name: ["Ada"] for path in scans} | {"morph_other.gltf": [None]}
