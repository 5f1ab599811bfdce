"""Problems of many kinds, on which defaults and the selector are designed and then tested."""
