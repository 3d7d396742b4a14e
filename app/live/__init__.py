"""The live session behind the window, free of Qt."""
