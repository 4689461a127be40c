"""The files that users write: YAML experiments and TOML plans."""
