"""depthface devices"""

from typing import TYPE_CHECKING

import click

from app.cli.terminal import say

if TYPE_CHECKING:
    from sensors.cameras.discovery import Survey

CHECK_SECONDS = 5.0


@click.command()
@click.option("--check", is_flag=True, help="Stream from each camera for 5 s, at a scene that keeps still.")
def devices(check: bool) -> None:
    """List cameras, SDKs and the compute device, and how to mend what is missing."""
    from app.cli.compute_report import describe_compute
    from sensors.cameras.discovery import CameraSearch

    surveys = CameraSearch().surveys()
    for survey in surveys:
        _describe(survey)
    say("Compute")
    for line in describe_compute():
        say(f"  {line}")
    if not check:
        return
    specs = [camera.spec for survey in surveys for camera in survey.cameras]
    if not specs:
        raise click.ClickException("There is no camera to check; plug one into a USB 3 port")
    passed = [_check(spec) for spec in specs]
    if not all(passed):
        raise click.exceptions.Exit(1)


def _describe(survey: "Survey") -> None:
    say(f"{survey.family.title} ({survey.sdk_version or 'no SDK'})")
    for camera in survey.cameras:
        say(f"  {camera.spec}: {', '.join(filter(None, (camera.model, camera.link)))}")
        if survey.family.needs_usb3 and camera.link.startswith("USB 2"):
            say("    USB 2 is too slow for the best depth modes; use a USB 3 port and cable")
    if not survey.cameras:
        say("  No camera found" + ("" if survey.problem else f"; {survey.family.plugging}"))
    if survey.problem:
        say(f"  {survey.problem}")


def _check(spec: str) -> bool:
    from sensors.cameras.camera import Camera
    from sensors.cameras.health import measure_health
    from sensors.errors import SourceError

    say(f"Checking {spec} for {CHECK_SECONDS:g} s")
    try:
        with Camera(spec) as camera:
            health = measure_health(camera, CHECK_SECONDS)
    except SourceError as error:
        say(f"Error: {error}", err=True)
        return False
    say(f"  Mode: {camera.mode}")
    say(f"  Link: {camera.link or 'unknown'}")
    say(f"  Frame rate: {health.fps:.1f} fps, {camera.dropped} dropped")
    say(f"  Fill: {health.fill:.0%} of pixels")
    if health.noise_mm is None:
        say("  Noise: nothing steady in the middle of the image; aim at a wall about 0.7 m away")
    else:
        say(f"  Noise: {health.noise_mm:.2f} mm at {health.distance_mm:.0f} mm")
    return True
