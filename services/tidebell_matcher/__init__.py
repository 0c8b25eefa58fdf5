"""The matcher: judges each event by named events and triggers, and says which work items it starts."""
