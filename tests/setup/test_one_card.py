"""When setup leaves NCCL out. No index is asked."""

import json
import os
import subprocess
import sys

import pytest

from rubies import ROOT
from standins.packages import nvidia_smi

CARD = ("NVIDIA GeForce RTX 4090", "8.9")
PLAIN = "import tensorflow as tf\n"


@pytest.mark.parametrize(
    ("cards", "code", "options", "has_nccl"),
    [
        ([CARD], PLAIN, [], False),
        ([CARD, CARD], PLAIN, [], True),
        ([CARD], PLAIN, ["--cc=8.9"], True),
        ([CARD], f"{PLAIN}tf.distribute.MultiWorkerMirroredStrategy()", [], True),
        ([CARD], f"{PLAIN}import horovod.tensorflow", [], True),
    ],
)
def test_only_a_machine_that_is_seen_to_have_one_card_goes_without(
    tmp_path, cards, code, options, has_nccl
):
    nvidia_smi(tmp_path / "bin", "580.65.06", *cards)
    project = tmp_path / "project"
    project.mkdir()
    (project / "train.py").write_text(code)
    variables = {
        "UV_OFFLINE": "1",
        "HOME": str(tmp_path),
        "PIP_CONFIG_FILE": os.devnull,
        "PATH": f"{tmp_path}/bin:{os.environ['PATH']}",
    }
    command = [sys.executable, ROOT / "lib/python/tfgpu_cli", "setup", "--dry-run", "--json"]
    run = subprocess.run([*command, *options], cwd=project, env=variables, stdout=subprocess.PIPE)
    packages = json.loads(run.stdout)["packages"]
    assert "nvidia-cudnn-cu12" in packages
    assert ("nvidia-nccl-cu12" in packages) == has_nccl
