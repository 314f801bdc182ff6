"""Reads the files that users write or bring. The readers of data load polars, so they are imported on demand."""
