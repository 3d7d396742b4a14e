"""What only tests may use. Nothing is trained or tuned on it, so that it can stand for the unforeseen."""
