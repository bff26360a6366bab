"""`tfgpu setup`. Unlike the other commands, it needs Python 3.11 and tfgpu's dependencies."""

# The file that marks an environment as setup's.
MARKER_FILE = "tfgpu-setup.json"
