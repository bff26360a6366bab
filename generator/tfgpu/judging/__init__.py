"""The rules, the table of their verdicts, and the search through it."""
