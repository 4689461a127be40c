"""What is said of files that look like trials, and not like a walk through a maze."""

IF_TRIALS = "If each row is a trial, whose choice may repeat the last, use the `choices` operation"
