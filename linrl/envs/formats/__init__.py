"""Problems that users bring: files, tables, functions and Gymnasium."""
