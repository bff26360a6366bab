"""What is installed: kegs, Python environments, and the probes that examine them."""
