"""Try to break a bound: distributions with known risk, coverage tests, a counterexample search, the theorem suite."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
