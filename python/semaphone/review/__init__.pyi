from .check import AlignmentCheck as AlignmentCheck
from .check import check_alignment as check_alignment
