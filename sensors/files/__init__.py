"""Depth on disk: images, scans and recordings."""
