"""The theory applied to a user's own model and data."""
