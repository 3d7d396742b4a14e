"""The 3D morphable model (3DMM) and the frame of the PEN image."""
