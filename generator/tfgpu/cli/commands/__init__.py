"""One module for each command.

Each has `options`, which declares them, and a function of the command's name, whose docstring is
its help.
"""
