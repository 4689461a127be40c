"""The commands that start a study."""

import typer

commands = typer.Typer()
