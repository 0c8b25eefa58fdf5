"""The API and the console. They read the services' tables, and change things only by publishing."""
