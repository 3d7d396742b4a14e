"""Finding faces by curvature: nose candidates, landmark hypotheses and the PCA classifier."""
