from .bridge import r_versions as r_versions
from .workers import RError as RError
from .workers import start_r as start_r
