from .accuracy import Accuracy as Accuracy
from .centroids import centroid_contrast as centroid_contrast
from .discriminant import discriminant_accuracy as discriminant_accuracy
from .duration_parts import duration_regressions as duration_regressions
from .duration_parts import frobenius_decomposition as frobenius_decomposition
from .pair_mappings import mapping_accuracy as mapping_accuracy
from .token_alignment import token_alignment as token_alignment
