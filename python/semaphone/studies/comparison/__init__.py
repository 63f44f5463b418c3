"""What the homophone and contrast studies share: both compare groups of tokens, two at a time."""
