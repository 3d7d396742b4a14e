"""Depth images, and the files that describe their lens."""
