"""Ready models that start from a dated table."""
