"""From frames of a person to the views that the gallery keeps."""
