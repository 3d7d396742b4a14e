"""`depthface train`: adapts a model bundle to the user's own people and camera."""
