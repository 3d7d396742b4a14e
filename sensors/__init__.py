"""Depth frames and everything that yields or stores them."""
