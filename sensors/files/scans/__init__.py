"""Meshes and point clouds: their file formats, and the depth frames that they give."""
