"""From depth and meshes to pictures."""
