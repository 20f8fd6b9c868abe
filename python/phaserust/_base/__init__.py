"""Argument checks, seeds, files, progress and workers."""
