"""Robot descriptions, the MJCF built from them, and importers for other models."""
