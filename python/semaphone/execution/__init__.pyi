from .progress import show_progress as show_progress
