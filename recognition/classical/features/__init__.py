"""From an aligned face to a sequence of symbols: patch, DCTmod2 and vector quantization."""
