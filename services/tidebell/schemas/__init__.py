"""The contracts in forms that other tools read, made from the models that the services use."""
