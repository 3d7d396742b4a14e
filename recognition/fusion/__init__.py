"""Measured depth fused into the model head, for showing and saving. Recognition never reads it."""
