"""Head pose and rasterization."""
