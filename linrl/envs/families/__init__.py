"""Problems that linrl generates."""
