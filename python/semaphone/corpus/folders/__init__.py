"""From a folder of recordings and alignments to rows of the token table."""
