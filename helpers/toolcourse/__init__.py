"""A notebook course on designing tools for language models. docs/library.md lists the public names."""

import lazy_loader

# The names are those of __init__.pyi, where editors and type checkers see them too. Each is imported on
# first use, so the command line starts without the SDK.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
