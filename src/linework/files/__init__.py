"""Pictures and maps on disk."""
