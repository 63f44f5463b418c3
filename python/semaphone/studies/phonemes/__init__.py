"""The phoneme study."""
