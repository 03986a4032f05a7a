"""Model files, and the record of a run. docs/model-files.md gives the format."""
