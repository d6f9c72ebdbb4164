"""Names for the array types that cross the interfaces."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Bools: TypeAlias = NDArray[np.bool_]
Ints: TypeAlias = NDArray[np.signedinteger[Any]]
Floats: TypeAlias = NDArray[np.floating[Any]]
Seeds: TypeAlias = NDArray[np.uint64]
Records: TypeAlias = NDArray[np.void]
# One element of a structured array. Inside a kernel its fields read as attributes.
Record: TypeAlias = Any
