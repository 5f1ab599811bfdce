"""Named studies. `conf/experiment/foo_bar.yaml` holds the settings of `FooBar` in `foo_bar.py`."""
