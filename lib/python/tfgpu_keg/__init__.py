"""The installer: a lock and a Python become a stack, for a keg, a rehearsal and `setup` alike.

Start with installer.py. All of it runs on the standard library of Python 3.6, since in a keg
the stack's own Python is the only one there is.
"""
