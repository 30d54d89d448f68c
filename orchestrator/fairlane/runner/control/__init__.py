"""A run seen from outside: detaching it, its status, stopping it and cleaning up."""
