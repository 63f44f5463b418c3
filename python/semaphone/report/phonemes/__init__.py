"""The phoneme study's page and figures."""
