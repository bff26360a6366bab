"""`tfgpu releases` with the real uv on an index of stand-in wheels, and what is then rendered."""

import json

import pytest

from standins import packages
from standins.server import sha256, wheel

MINOR = int(packages.PYTHON_VERSION.split(".")[1])
SM = [60, 70, 80, 90]


class Index:
    """TensorFlow's page of an index, with the dates and the yanks that the plain stand-in lacks."""

    def __init__(self, server):
        self.server = server
        self.links = []

    def add(self, version, day, requires=(), sm=SM, cudnn="9", minors=(MINOR,), yanked=False):
        """Publish a release for x86_64 on these Pythons, and for Arm on a later one."""
        files = packages.tensorflow_files(version, [{"sm": sm}], "12", cudnn)
        _, data = wheel("tensorflow", version, files, requires)
        attributes = f'data-size="{len(data)}" data-core-metadata="true"'
        if day:
            attributes += f' data-upload-time="{day}T10:00:00Z"'
        if yanked:
            attributes += ' data-yanked=""'
        platforms = [(minor, "manylinux2014_x86_64") for minor in minors]
        platforms.append((MINOR + 1, "manylinux2014_aarch64"))
        for minor, platform in platforms:
            file = f"tensorflow-{version}-cp3{minor}-cp3{minor}-{platform}.whl"
            self.server.files[f"/wheels/{file}"] = data
            self.server.files[f"/wheels/{file}.metadata"] = self.metadata(version, requires)
            url = f"/wheels/{file}#sha256={sha256(data)}"
            self.links.append(f'<a href="{url}" {attributes}>{file}</a>')
        self.server.files["/simple/tensorflow/"] = "\n".join(self.links).encode()

    def metadata(self, version, requires):
        lines = ["Metadata-Version: 2.1", "Name: tensorflow", f"Version: {version}"]
        lines += [f"Requires-Dist: {requirement}" for requirement in requires]
        return "\n".join(lines).encode()


def stack_for(world, version, **others):
    stack = {"tensorflow": version, "cuda": "12.5", "cudnn": "9", "python": packages.PYTHON_VERSION}
    releases = {version: {"source": "measured"}, **others}
    world.write(
        "wheels.yaml",
        tensorflow=releases,
        stacks={"ours": {**stack, "evidence": {"level": "installed"}}},
    )


def recorded(world):
    return json.loads((world.matrix / "releases.json").read_text())["releases"]


def rendered(world):
    world.tfgpu("render", "--out", world.tap)
    return json.loads((world.tap / "lib/data/releases.json").read_text())["releases"]


@pytest.fixture(scope="module")
def world(new_world):
    world = new_world()
    world.add_nvidia_packages()
    world.index = index = Index(world.server)
    elsewhere = ["mac>=1; sys_platform == 'darwin'", "cuda>=1; extra == 'and-cuda'"]
    old = f"old<2; python_version < '3.{MINOR}'"
    index.add("2.22.0rc1", "2025-12-01")
    index.add(
        "2.22.0", "2026-01-01", ["Six>=0.1", "any", old, *elsewhere], minors=(MINOR - 1, MINOR)
    )
    index.add("2.22.0.post1", "2026-01-02", sm=[70, 80, 90])
    index.add("2.22.1", "2026-02-01", cudnn="10", yanked=True)
    world.server.add_wheel("new", "1.0", {})
    world.server.add_wheel("any", "1.0", {})
    index.add("2.22.2", "2026-03-01", ["six>=0.1,<2", "any<=3", "new>=1,<2"])
    stack_for(world, "2.22.2")
    world.tfgpu("lock")
    world.tfgpu("releases")
    return world


def test_every_release_is_recorded_with_the_indexs_facts_and_no_address(world):
    releases = recorded(world)
    assert {number: (entry["date"], entry["yanked"]) for number, entry in releases.items()} == {
        "2.22.0": ("2026-01-01", False),
        "2.22.0.post1": ("2026-01-02", False),
        "2.22.1": ("2026-02-01", True),
        "2.22.2": ("2026-03-01", False),
    }
    assert releases["2.22.0"]["pythons"] == [f"3.{MINOR - 1}", f"3.{MINOR}"]
    assert releases["2.22.0"]["requires"] == [f'old<2; python_version < "3.{MINOR}"', "six>=0.1"]
    assert "127.0.0.1" not in json.dumps(releases)


def test_the_checksum_of_every_linux_wheel_is_recorded_and_rendered_by_python(world):
    def served(minor):
        file = f"tensorflow-2.22.0-cp3{minor}-cp3{minor}-manylinux2014_x86_64.whl"
        return sha256(world.server.files[f"/wheels/{file}"])

    expected = {f"3.{minor}": [served(minor)] for minor in (MINOR - 1, MINOR)}
    assert recorded(world)["2.22.0"]["sha256"] == expected
    assert rendered(world)["2.22.0"]["sha256"] == expected


def test_format_1_renders_and_gains_its_checksums_without_a_download(world):
    file = world.matrix / "releases.json"
    current = file.read_text()
    old_entries = recorded(world)
    for entry in old_entries.values():
        del entry["sha256"]
    file.write_text(json.dumps({"format": 1, "releases": old_entries}))
    assert rendered(world)["2.22.0"]["sha256"] == {}

    world.server.requests.clear()
    world.tfgpu("releases")
    assert file.read_text() == current
    assert not [path for path in world.server.requests if path.endswith(".whl")]


def test_a_recorded_checksum_is_never_replaced_by_another(world):
    file = world.matrix / "releases.json"
    current = file.read_text()
    (checksum,) = recorded(world)["2.22.1"]["sha256"][f"3.{MINOR}"]
    other = current.replace(checksum, "0" * 64)
    file.write_text(other)
    run = world.tfgpu("releases", check=False)
    afterwards = file.read_text()
    file.write_text(current)
    assert run.returncode == 1
    assert "another SHA-256 for TensorFlow 2.22.1" in run.stderr
    assert afterwards == other


def test_kernels_are_kept_only_where_they_differ_from_the_stacks(world):
    assert [number for number, entry in recorded(world).items() if entry["kernels"]] == [
        "2.22.0.post1",
        "2.22.1",
    ]


def test_a_patch_loses_the_cards_that_its_own_kernels_lack_and_the_stacks_evidence(world):
    releases = rendered(world)
    assert releases["2.22.0"]["stacks"] == {"ours": {}}
    cells = releases["2.22.0.post1"]["stacks"]["ours"]["verdicts"]
    assert (cells["6.1"]["code"], cells["7.5"]["evidence"]) == ("no_kernels", "inspected")


def test_a_patch_that_opens_another_cuda_library_is_left_out(world):
    reasons = {
        number: entry["left_out"] for number, entry in rendered(world).items() if entry["left_out"]
    }
    assert list(reasons) == ["2.22.1"]
    assert "libcudnn.so.10" in reasons["2.22.1"]


def test_a_patch_gets_the_ceilings_that_the_locked_one_has_added(world):
    releases = rendered(world)
    assert (releases["2.22.0"]["bounds"], releases["2.22.2"]["bounds"]) == (["any<=3", "six<2"], [])


def test_a_patch_with_an_entry_in_the_matrix_follows_that_entry(world):
    broken = {"source": "measured", "left_out": "it crashes"}
    failing = {
        "source": "measured",
        "reported_failure": {"oldest": "9.0", "what": "it hangs", "source": "measured"},
    }
    stack_for(world, "2.22.2", **{"2.22.0": failing, "2.22.1": broken})
    releases = rendered(world)
    stack_for(world, "2.22.2")
    assert releases["2.22.1"]["left_out"] == "it crashes"
    cells = releases["2.22.0"]["stacks"]["ours"]["verdicts"]
    assert {card: cell["warning"] for card, cell in cells.items()} == {"9.0": "it hangs"}


def test_a_later_run_downloads_only_a_new_release_and_a_moved_stack_needs_one(world):
    world.index.add("2.22.3", "2026-04-01", sm=[80, 90])
    for file in (world.folder / "cache/tfgpu/releases").iterdir():
        file.unlink()
    world.server.requests.clear()
    assert world.tfgpu("releases", "2.22").stdout == "2.22.3: recorded; it differs from ours\n"
    assert {path.split("-")[1] for path in world.server.requests if path.endswith(".whl")} == {
        "2.22.3"
    }
    assert json.loads(world.tfgpu("outdated", "--json").stdout) == {"releases": []}

    stack_for(world, "2.22.3")
    world.tfgpu("lock")
    assert "tfgpu releases" in rendered(world)["2.22.2"]["left_out"]
    world.tfgpu("releases")
    assert rendered(world)["2.22.2"]["stacks"]["ours"]["verdicts"]["6.1"]["driver"]


def test_an_index_without_dates_is_an_error_that_loses_nothing(world):
    before = recorded(world)
    world.index.add("2.22.4", None)
    run = world.tfgpu("releases", check=False)
    assert (run.returncode, recorded(world)) == (1, before)
    assert "no upload date" in run.stderr
