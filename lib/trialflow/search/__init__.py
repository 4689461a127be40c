"""Search strategies, behind one ask-and-tell interface. Each imports its own library."""
