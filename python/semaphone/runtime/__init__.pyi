from .errors import InputError as InputError
from .errors import SemaphoneError as SemaphoneError
from .errors import SemaphoneWarning as SemaphoneWarning
from .errors import SetupError as SetupError
from .progress import show_progress as show_progress
from .tables import read_table as read_table
