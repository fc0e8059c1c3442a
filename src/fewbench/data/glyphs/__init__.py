"""Letters drawn with the fonts that matplotlib ships: built-in data for every image track."""

from typing import Literal

Family = Literal["sans", "mono", "serif", "stix"]
Style = Literal["plain", "outline", "textured"]
