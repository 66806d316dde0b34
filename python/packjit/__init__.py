"""NumPy's strided copies and MPI-style datatypes, with native code that is generated for each layout."""

from packjit._native import Datatype, Packer, __version__, ascontiguousarray, copy_statistics, copyto

__all__ = ["Datatype", "Packer", "__version__", "ascontiguousarray", "copy_statistics", "copyto"]
