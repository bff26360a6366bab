"""All that is generated from the matrix: formulae, casks, pages and data files."""
