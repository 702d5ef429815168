"""Fast building blocks that work alike in Python and inside a `@compiled` function."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
