"""What hides part of a face: each kind draws a shape of its own for every wearer."""
