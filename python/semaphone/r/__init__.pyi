from .bridge import r_versions as r_versions
from .gam import DifferenceGam as DifferenceGam
from .gam import difference_gam as difference_gam
from .workers import RError as RError
from .workers import start_r as start_r
