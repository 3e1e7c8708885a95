"""The largest input that is accepted. Anything larger is refused before slow work starts."""

from robustda.errors import MOST_CLASSES

COLUMNS = 100_000
CLASSES = MOST_CLASSES
TABLE_BYTES = 16 * 2**30  # for a table that is held in memory; `predict` streams any size
WORKBOOK_BYTES = 2 * 2**30  # once unzipped
SHEET_CELLS = 100_000_000  # from A1 to the last row and column with a value
MODEL_BYTES = 2 * 2**30
LINE_BYTES = 16 * 2**20
EXCEL_ROWS = 1_048_575  # below the header
EXCEL_COLUMNS = 16_384
EXCEL_LETTERS = 32_767  # in one cell
