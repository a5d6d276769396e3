import os
import sys

import pytest

import forehedge as fh
from forehedge.files import write_atomically
from processes import start_python


def test_a_failed_write_keeps_the_old_file(tmp_path, monkeypatch):
    target = tmp_path / "result.json"
    write_atomically(target, b"old")

    def disk_full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(fh.InputError, match=r"result\.json: No space left"):
        write_atomically(target, b"new")
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [
        ("result.json", b"old")
    ]


@pytest.mark.skipif(sys.platform != "linux", reason="limits the size of files")
def test_a_disk_that_fills_or_a_kill_in_mid_save_leaves_a_policy_that_opens(tmp_path):
    target, model = tmp_path / "policy.npz", fh.adp.examples.blood()
    fh.adp.train(model, 1, seed=0).save(target)
    opening = "import forehedge as fh\npolicy = fh.adp.train(fh.adp.examples.blood(), 50)\n"
    full = start_python(
        f"{opening}import resource\nresource.setrlimit(resource.RLIMIT_FSIZE, (999, 999))\n"
        f"try: policy.save({str(target)!r})\nexcept fh.InputError as error: print(error)"
    )
    assert "cannot write" in full.communicate()[0]
    assert list(tmp_path.iterdir()) == [target]
    killed = start_python(
        f"{opening}import os\nos.fsync = lambda file: os.kill(os.getpid(), 9)\n"
        f"policy.save({str(target)!r})"
    )
    killed.communicate()
    assert killed.returncode == -9
    assert fh.adp.load(target, model).iterations == 1
