"""The reservoir's frame in C++, and how it is built and called."""
