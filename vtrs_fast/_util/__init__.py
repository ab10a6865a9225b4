"""Threads, memory, atomic files and compiling, done safely inside a host process."""
