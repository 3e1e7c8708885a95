"""Tables too large for memory, and folders of Parquet files, as `robustda fit` reads them."""
