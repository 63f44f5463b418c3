"""The lexicon study."""
