"""Record folders: writing them whole, and reading them back verified."""
