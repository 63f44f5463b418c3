from .corpus import *  # noqa: F403
from .decoding import *  # noqa: F403
from .errors import *  # noqa: F403
from .execution import *  # noqa: F403
from .form import *  # noqa: F403
from .inference import *  # noqa: F403
from .installation import *  # noqa: F403
from .io import *  # noqa: F403
from .ldl import *  # noqa: F403
from .mappings import *  # noqa: F403
from .meaning import *  # noqa: F403
from .models import *  # noqa: F403
from .phonology import *  # noqa: F403
from .r import *  # noqa: F403
from .report import *  # noqa: F403
from .results import *  # noqa: F403
from .review import *  # noqa: F403
from .stats import *  # noqa: F403
from .studies import *  # noqa: F403

__version__: str
FEATURED: dict[str, tuple[str, ...]]
