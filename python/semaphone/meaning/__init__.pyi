from .contextual import contextual_embeddings as contextual_embeddings
from .contextual import word_surprisal as word_surprisal
