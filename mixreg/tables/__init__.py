"""Tables from files, and the choice of their columns."""

from mixreg.tables.reading import read_source as read_source
from mixreg.tables.reading import read_table as read_table
from mixreg.tables.source import Format as Format
from mixreg.tables.source import Source as Source
