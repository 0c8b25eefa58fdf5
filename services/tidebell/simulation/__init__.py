"""The real services on a virtual clock, with nothing run that has a side effect."""
