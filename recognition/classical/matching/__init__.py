"""Scoring a sequence with pseudo-2D HMMs that are adapted from a universal background model."""
