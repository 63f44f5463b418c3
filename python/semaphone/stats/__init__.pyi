from .clusters import cluster_test as cluster_test
from .components import Components as Components
from .components import principal_components as principal_components
from .deflation import pls_deflate as pls_deflate
from .permutation import false_discovery_rate as false_discovery_rate
