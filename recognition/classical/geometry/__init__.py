"""Range images, grids on the face and the reference face: what all stages work on."""
