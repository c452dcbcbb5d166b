"""list."""

COMMANDS = ()
