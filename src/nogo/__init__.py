"""Find the constraints that an expert obeys but nobody wrote down.

``__init__.pyi`` lists the public interface. Its names load on first use, which keeps
``import nogo`` and ``nogo --help`` quick.
"""

import lazy_loader

from nogo.worlds.registry import register as _register

__version__ = "0.1.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

_register()
