"""Turns options and a machine into a request, and so a plan. lib/tfgpu/choice/ is its twin."""
