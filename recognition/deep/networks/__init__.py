"""The detector, NetN and NetF."""
