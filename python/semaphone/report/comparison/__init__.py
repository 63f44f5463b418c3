"""The report of the homophone and contrast studies."""
