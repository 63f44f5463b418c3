"""The lexicon study's page and figures."""
