"""One reader for each family of formats. Each returns a Surface, and raises ValueError on damage."""
