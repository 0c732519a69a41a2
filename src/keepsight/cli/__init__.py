"""The `keepsight` command: one module a subcommand."""
