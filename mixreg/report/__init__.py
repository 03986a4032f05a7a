"""Results out: the report page and the table of rows."""
