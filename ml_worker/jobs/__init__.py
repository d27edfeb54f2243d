"""Job runners: the layer that connects models to the database."""
