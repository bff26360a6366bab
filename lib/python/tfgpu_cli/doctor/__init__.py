"""Names the cause of a failure and its fix, from a log or from the machine."""
