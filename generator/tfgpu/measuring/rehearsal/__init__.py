"""Runs the real TensorFlow and ptxas against a driver that computes nothing."""

from tfgpu.measuring.rehearsal.outcome import Outcome
from tfgpu.measuring.rehearsal.worker import rehearse_python

__all__ = ["Outcome", "rehearse_python"]
