"""The `choices` operation: from trials of any source to fitted models."""
