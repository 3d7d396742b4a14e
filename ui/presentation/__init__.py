"""Presentation mode: no controls, and everything large."""
