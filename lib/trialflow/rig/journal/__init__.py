"""The journal of a session: its format, and writing, reading and finding one."""
