"""Following faces from frame to frame, and naming them."""
