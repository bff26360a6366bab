"""The checks of `verify`, `doctor` and `brew test`. verify.py runs the others, and judges them."""
