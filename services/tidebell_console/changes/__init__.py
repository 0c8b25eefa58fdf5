"""Everything that changes the system, each by publishing a message."""
