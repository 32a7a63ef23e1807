"""The theorem suite: one module of checks for each part of the two papers, the certificates and the formulas."""
