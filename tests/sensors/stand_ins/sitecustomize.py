"""Puts the rig's Kinect v1 and v2 behind the C libraries, in the SDK's process only, and delays it."""

import os
import sys
import time

if "sensors.cameras.sdk_process.child" in sys.orig_argv:
    time.sleep(float(os.environ.get("DEPTHFACE_TEST_START_S", 0)))  # as on a busy computer
    if {"kinect1", "kinect2"} & set(sys.orig_argv):
        from tests.sensors.stand_ins import c_libraries

        c_libraries.install()
