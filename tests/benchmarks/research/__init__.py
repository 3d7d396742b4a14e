"""Researchers' own files, databases and models."""
