from .status import Status as Status

__version__: str
