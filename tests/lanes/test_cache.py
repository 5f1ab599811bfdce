"""The disk cache of compiled code."""

import numba
import pytest

from linrl.lanes import kernels
from linrl.lanes.kernels import compile_for


def triple(number):
    return 3 * number


@pytest.fixture
def fresh_call(tmp_path, monkeypatch):
    """Calls `triple` as a new process would, and says whether that compiled it."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(numba.config, "BOUNDSCHECK", None)
    monkeypatch.setattr(kernels, "_compile", kernels._compile.__wrapped__)
    monkeypatch.setattr(kernels, "code_digest", lambda *_: "unedited")

    def call():
        assert compile_for(triple, 5)(5) == 15
        return "compiled" if kernels._dispatchers[-1].stats.cache_misses else "loaded"

    return call


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("share_left", [0, 0.5])
def test_a_file_that_was_cut_short_is_replaced(tmp_path, fresh_call, suffix, share_left):
    fresh_call()
    (path,) = tmp_path.rglob(f"*.{suffix}")
    content = path.read_bytes()
    path.write_bytes(content[: int(share_left * len(content))])
    assert [fresh_call(), fresh_call()] == ["compiled", "loaded"]


def test_each_kind_of_processor_has_its_own_index(tmp_path, monkeypatch, fresh_call):
    fresh_call()
    codegen = type(kernels.cpu_target.target_context.codegen())
    monkeypatch.setattr(codegen, "magic_tuple", lambda _: ("x86_64", "another", "+sse2"))
    assert [fresh_call(), fresh_call()] == ["compiled", "loaded"]
    assert len(list(tmp_path.rglob("*.nbi"))) == 2
