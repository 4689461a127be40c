"""What the analyses of subjects share: their groups, sessions and comparisons."""
