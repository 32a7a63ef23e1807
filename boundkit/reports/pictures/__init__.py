"""The pictures of each package's results, one module a package."""
