"""The matrix and its locks, as frozen values."""
