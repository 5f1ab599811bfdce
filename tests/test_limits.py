from types import SimpleNamespace

import pytest

from linrl import InputError
from linrl.base import cgroups, limits

MACHINE = 10**9


def version_1(folder, limit, used, cache=0):
    return {
        f"memory/{folder}/memory.limit_in_bytes": limit,
        f"memory/{folder}/memory.usage_in_bytes": used,
        f"memory/{folder}/memory.stat": f"inactive_file 1\ntotal_inactive_file {cache}\ntotal_active_file 0",
    }


def version_2(folder, limit, used, cache=0):
    return {
        f"{folder}/memory.max": limit,
        f"{folder}/memory.current": used,
        f"{folder}/memory.stat": f"anon 5\ninactive_file {cache}\nactive_file {cache}",
    }


@pytest.mark.parametrize(
    ("membership", "files", "free"),
    [
        (None, {}, MACHINE),
        ("0::/job", version_2("job", "max", 300), MACHINE),
        ("0::/", version_2(".", 1000, 300), 700),
        ("0::/job", version_2("job", 1000, 900, cache=200), 500),
        ("0::/job", version_2("job", 1000, 1100), 0),
        ("0::/job", {"job/memory.max": 1000, "job/memory.current": 400}, 600),
        ("0::/job/step", version_2("job", 1000, 800) | version_2("job/step", "max", 10), 200),
        ("0::/job/step", version_2("job", 1000, 800) | version_2("job/step", 50, 10), 40),
        ("4:memory:/job", version_1("job", 2**63 - 4096, 300), MACHINE),
        ("4:memory:/docker/hidden\n0::/", version_1(".", 1000, 900, cache=250), 350),
        ("5:cpu:/other\n4:memory:/job", version_1("job", 1000, 100) | version_1("other", 5, 0), 900),
    ],
)
def test_free_memory_obeys_control_groups(tmp_path, monkeypatch, membership, files, free):
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    if membership:
        (tmp_path / "membership").write_text(f"{membership}\n")
    monkeypatch.setattr(cgroups, "MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(cgroups, "MOUNT", tmp_path)
    monkeypatch.setattr(limits.psutil, "virtual_memory", lambda: SimpleNamespace(available=MACHINE))
    assert limits.free_memory() == free
    with pytest.raises(InputError, match="memory"):
        limits.require_memory(free + 1, "it")
