"""Labelled pictures on disk."""
