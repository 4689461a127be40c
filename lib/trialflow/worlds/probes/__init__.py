"""The capacity probes. Every duration is data, so one compilation serves all of a probe's cells."""
