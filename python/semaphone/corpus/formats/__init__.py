"""One reader for each format of alignment. Each turns a file into tiers."""
