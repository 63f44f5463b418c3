"""Who spoke each token, in which session and on which channel."""
