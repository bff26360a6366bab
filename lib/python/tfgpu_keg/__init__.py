"""The steps of an install that the keg's own Python takes. They run from the tap, on Python 3.6 and later."""
