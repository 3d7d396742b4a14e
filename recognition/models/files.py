"""Where the shipped model files are."""

from pathlib import Path

MODELS_DIR = Path(__file__).parent
FACE_MODEL = "face_model.npz"
DETECTOR = "detector.safetensors"
NET_N = "net_n.safetensors"
NET_F = "net_f.safetensors"
RENDERED_FACES = "rendered_faces.npz"
REAL_FACES = "real_faces.npz"
CLASSICAL = "classical.npz"
