"""Reads what a project's code uses, without running any of it. Start at scanning.py."""
