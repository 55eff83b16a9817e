"""Types for parameters that have a range. A selector's value is checked against them."""

from typing import Annotated, Literal

from annotated_types import Ge, Gt, Le

_LARGEST = 4096  # far above any useful size, so that a mistyped number is refused at once

Auto = Literal["auto"]  # the method chooses the value itself
Count = Annotated[int, Gt(0), Le(_LARGEST)]
Share = Annotated[float, Gt(0), Le(1)]  # a fraction of a whole
Span = Annotated[int, Ge(4), Le(_LARGEST)]  # a stretch of the read, in bases
