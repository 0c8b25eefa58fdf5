"""Making the tables again from the log, and noticing when they need it."""
