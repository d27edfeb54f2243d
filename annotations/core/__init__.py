"""Infrastructure for every app: storage, middleware, logging and database lookups."""
