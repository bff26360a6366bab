"""YAML with line numbers, templates, and output that is written whole or not at all."""
