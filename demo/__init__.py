"""The practice zone, and what fills the demo."""
