"""One reader for each format. It returns a Surface, and raises ValueError on damage, or UnreadableError."""
