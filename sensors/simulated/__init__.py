"""A simulated depth camera: scenes, a renderer and sensor noise."""
