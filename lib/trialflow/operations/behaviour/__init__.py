"""The `behaviour` operation: from visits of any source to the tables of its record."""
