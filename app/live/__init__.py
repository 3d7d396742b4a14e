"""What runs for hours: the session behind the window, and `watch`. It is free of Qt."""
