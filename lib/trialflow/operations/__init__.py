"""Operations: split one into chunks, compute a chunk, and gather the tables."""
