"""Who answers. `protocol.py` says what a back end is, and `servers.py` has the live ones."""
