"""Everything that reads the system: the catalog, and the services' tables."""
