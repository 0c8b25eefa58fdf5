"""The schedule service: raises each active schedule's events, and closes every window that it opened."""
