"""How `methods.Bootstrap` draws new data from those observed."""

from simstudy.dgp.resampling.models import Parametric
from simstudy.dgp.resampling.schemes import Blocks, ResidualBlocks, Sieve, SieveWild, Wild

__all__ = ["Blocks", "Parametric", "ResidualBlocks", "Sieve", "SieveWild", "Wild"]
