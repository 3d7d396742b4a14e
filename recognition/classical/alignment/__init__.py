"""The pose of a face: coarse by regression, then fine by trimmed ICP."""
