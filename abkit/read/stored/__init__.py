"""Tables that live in a database, a lake or an object store. Each is copied to a scratch file, batch by batch."""
