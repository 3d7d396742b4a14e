"""The deep method: detect, HHA, NetN, refine, normalize, NetF."""
