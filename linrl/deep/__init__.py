"""Is a network's last hidden layer UniSOFT? See docs/deep.md."""

import importlib
from typing import Any

from linrl.deep.extra import require_extra

# Imported on first use: arrays need neither Gymnasium nor PyTorch, and a plain policy needs no PyTorch.
_HOMES = {
    "FeatureCheck": "covariance",
    "check_features": "covariance",
    "check_policy": "rollout",
    "check_model": "networks",
    "plot_spectra": "spectrum",
    "trained_model": "training",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'linrl.deep' has no attribute '{name}'")
    if _HOMES[name] in ("networks", "training"):
        require_extra()
    return getattr(importlib.import_module(f"linrl.deep.{_HOMES[name]}"), name)
