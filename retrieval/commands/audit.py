"""audit and clusters."""

COMMANDS = ()
