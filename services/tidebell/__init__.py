"""Tidebell: the command line, the Python client, and the wiring of the services."""
