"""The `clsize` command: one subcommand a file, each with `add_arguments` and `run`."""
