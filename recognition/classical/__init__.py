"""The classical method: curvature, PCA, trimmed ICP and pseudo-2D HMMs. It uses no neural network."""
