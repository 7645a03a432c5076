"""The Berkeley boundary benchmark."""
