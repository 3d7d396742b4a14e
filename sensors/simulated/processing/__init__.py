"""What users' tools do to a frame after the camera has measured it."""
