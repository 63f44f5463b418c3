"""Making corpora: aligning, cutting clips and simulating."""
