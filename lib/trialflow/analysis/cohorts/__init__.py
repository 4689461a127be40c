"""Whether and when a subject learnt, and how groups of subjects differ."""
