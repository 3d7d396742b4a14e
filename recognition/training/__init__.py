"""Builds every model file that ships in `recognition/models`."""
