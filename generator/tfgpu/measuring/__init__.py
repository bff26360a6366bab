"""All that downloads or runs binaries."""
