"""The widgets of the grid, and how they look."""
