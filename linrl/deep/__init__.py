"""Is a network's last hidden layer UniSOFT? See docs/deep.md."""

import importlib
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from linrl.deep.extra import require_extra

if TYPE_CHECKING:
    from linrl.deep.covariance import FeatureCheck, check_features
    from linrl.deep.networks import check_model
    from linrl.deep.rollout import check_policy
    from linrl.deep.spectrum import plot_spectra
    from linrl.deep.training import trained_model

# Imported on first use: arrays need neither Gymnasium nor PyTorch, and a plain policy needs no PyTorch.
_HOMES = {
    "FeatureCheck": "covariance",
    "check_features": "covariance",
    "check_policy": "rollout",
    "check_model": "networks",
    "plot_spectra": "spectrum",
    "trained_model": "training",
}
__all__ = ["FeatureCheck", "check_features", "check_model", "check_policy", "plot_spectra", "trained_model"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'linrl.deep' has no attribute '{name}'")
    if _HOMES[name] in ("networks", "training"):
        require_extra()
    return getattr(importlib.import_module(f"linrl.deep.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    """help() imports every name that is listed, so those whose library is not installed are left out."""
    needs = {"rollout": "gymnasium", "networks": "stable_baselines3", "training": "stable_baselines3"}
    return [name for name, home in _HOMES.items() if home not in needs or find_spec(needs[home])]
