"""Puts the rig's Kinect v1 and v2 behind the C libraries, in the SDK's process only."""

import sys

if {"kinect1", "kinect2"} & set(sys.orig_argv) and "sensors.cameras.sdk_process.child" in sys.orig_argv:
    from tests.sensors.stand_ins import c_libraries

    c_libraries.install()
