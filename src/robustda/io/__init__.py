"""Files in and out: tables, predictions and models."""
