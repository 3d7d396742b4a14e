"""Cameras, and the recordings that need a vendor's SDK. Every SDK runs in a child process."""
