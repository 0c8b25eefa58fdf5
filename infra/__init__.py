"""Kafka and PostgreSQL on loopback, for development and tests. Needs only the standard library."""
