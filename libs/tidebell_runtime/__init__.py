"""What every service stands on: the log, the store, the clock, and the turn that commits to all of them."""
