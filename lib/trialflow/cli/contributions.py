"""The commands that assemble, compare, check and index contributions."""

import typer

commands = typer.Typer()
