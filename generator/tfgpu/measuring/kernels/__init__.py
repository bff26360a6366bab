"""Reads which cards a wheel, a conda package or a shared library has GPU code for."""

from tfgpu.measuring.kernels.library import Group, Library, Ptx
from tfgpu.measuring.kernels.listing import report, summary
from tfgpu.measuring.kernels.reader import read

__all__ = ["Group", "Library", "Ptx", "read", "report", "summary"]
