from .contextual import contextual_embeddings as contextual_embeddings
from .contextual import word_surprisal as word_surprisal
from .lexomes import lexome_sums as lexome_sums
from .lexomes import simulate_meanings as simulate_meanings
from .lexomes import simulate_vectors as simulate_vectors
from .ndl import ndl_vectors as ndl_vectors
from .word_vectors import language_model_vectors as language_model_vectors
from .word_vectors import read_word_vectors as read_word_vectors
