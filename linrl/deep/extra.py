"""The one message for a missing optional extra."""

from importlib.util import find_spec

from linrl.base.errors import InputError


def require_extra() -> None:
    if find_spec("stable_baselines3") is None:
        raise InputError('this needs stable-baselines3 and PyTorch: install linrl with its "deep" extra')
