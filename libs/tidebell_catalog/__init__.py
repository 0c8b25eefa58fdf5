"""Definitions: read from files, checked, planned into applies, and folded from the log into a catalog."""
