"""The `tfgpu` command: it reads lib/data, and runs on Python 3.6 or later.

Its modules are internal.
"""

# The only place that states the version. pyproject.toml and cmd/brew-tfgpu read this line.
__version__ = "0.2.0"
