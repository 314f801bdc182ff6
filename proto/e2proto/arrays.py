"""Names for what an array holds. Unless a comment gives another shape, it has one entry for each row of its table."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Ids = NDArray[np.int64]
"""Ids of UEs, cells or slices, as they are on E2. They are never row numbers."""

Indexes = NDArray[np.intp]
"""Row numbers in some table."""

Counts = NDArray[np.int64]
"""Whole amounts, such as PRBs or steps."""

Flags = NDArray[np.bool_]

Values = NDArray[np.floating[Any]]
"""Quantities, in the unit of their name. An unknown one is NaN."""

Positions = NDArray[np.complex128]
"""Points on the ground as x + iy, in metres."""
