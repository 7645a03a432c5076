"""Recipes, and the one loop that turns a recipe and a dataset into a model."""
