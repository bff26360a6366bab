"""The built wheel writes a whole tap, far from the checkout."""

import os
import subprocess
import sys
import zipfile

from rubies import ROOT


def test_the_wheel_alone_renders_the_committed_tap_and_spares_an_edited_matrix(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")

    assert any((tmp_path / "site/tfgpu").glob("measuring/rehearsal/**/*.c")), "`tfgpu rehearse` compiles these"

    def tfgpu(*arguments):
        environment = {**os.environ, "PYTHONPATH": str(tmp_path / "site")}
        command = [sys.executable, "-m", "tfgpu", *arguments]
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    assert "tfgpu render --out DIR" in tfgpu("render").stderr
    assert tfgpu("render", "--out", "tap").returncode == 0
    for folder in ("Formula", "cmd", "lib", "matrix"):
        for path in (ROOT / folder).rglob("*"):
            if path.is_file() and "__pycache__" not in path.parts:
                assert (tmp_path / "tap" / path.relative_to(ROOT)).read_bytes() == path.read_bytes()

    name = tmp_path / "tap/matrix/tap.yaml"
    name.write_text(name.read_text().replace("tap: org/tfgpu", "tap: lab/gpu"))
    assert tfgpu("render", "--out", "tap").returncode == 0
    assert 'Tap.fetch("lab", "gpu")' in (tmp_path / "tap/Formula/tensorflow-gpu.rb").read_text()
