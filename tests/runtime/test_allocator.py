from contextlib import ExitStack

import pytest

from arrayboost._runtime import allocator


@pytest.mark.parametrize("ends_first", [0, 1])
def test_freed_memory_is_kept_until_the_last_task_ends(monkeypatch, ends_first):
    settings = {}
    monkeypatch.setenv("MALLOC_TRIM_THRESHOLD_", "65536")
    monkeypatch.setattr(allocator, "_mallopt", lambda: settings.__setitem__)
    tasks = [ExitStack(), ExitStack()]
    for task in tasks:
        task.enter_context(allocator.keeping_freed_memory())
    tasks[ends_first].close()
    assert settings[allocator._TRIM] > 65536
    tasks[1 - ends_first].close()
    assert settings[allocator._TRIM] == 65536


@pytest.mark.parametrize(
    "environment",
    [
        {"MALLOC_MMAP_THRESHOLD_": "1048576"},
        {"MALLOC_MMAP_THRESHOLD_": "0x100000"},
        {"GLIBC_TUNABLES": "glibc.malloc.check=0:glibc.malloc.mmap_threshold=1048576"},
    ],
)
def test_the_users_own_threshold_holds_again_afterwards(monkeypatch, environment):
    settings = {}
    for name, value in (environment | {"MALLOC_TRIM_THRESHOLD_": "65536"}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(allocator, "_mallopt", lambda: settings.__setitem__)
    with allocator.keeping_freed_memory():
        assert settings[allocator._MMAP] > 2**20
    assert settings == {allocator._TRIM: 65536, allocator._MMAP: 2**20}
