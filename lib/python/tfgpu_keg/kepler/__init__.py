"""Adapts an official wheel for compute capability 3.0. wheel.py has the entry point."""
