"""What `export` and `venv` write into a project."""
