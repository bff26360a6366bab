"""One module for each command: its `options`, and a function of its name, whose docstring is its help."""
