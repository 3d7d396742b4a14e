"""Measures how well a method tells apart the people in a folder."""
