from .folder import read_study as read_study
from .study import Study as Study
