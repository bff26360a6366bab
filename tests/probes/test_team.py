"""`verify` on the machine of a colleague who has cloned a project with an export."""

import json

import pytest

from standins.driver import RTX_2080

REQUEST = {"capabilities": ["8.9"], "driver": "550.54", "virtual": None, "tensorflow": None}
EXPORT = "\n  tfgpu export './our stack' --with-cc=7.5,8.9"


@pytest.fixture
def verify(whole, cards):
    """Verifies an export for the cards in `served`, on one card of capability 7.5."""
    (whole.folder / "our stack").mkdir()
    origin = {"url": (whole.folder / "our stack").as_uri(), "dir_info": {}}
    whole.add({"tfgpu_stack-1.dist-info/direct_url.json": json.dumps(origin)})

    def run(served, *arguments, driver="570.86.10", **variables):
        whole.describe(serves={"cards": served, "machines": ["none"]}, request=REQUEST)
        variables |= cards.variables(RTX_2080, driver=driver)
        return whole.verify("--no-speed", *arguments, **variables)

    return run


def test_a_machine_that_is_served_hears_nothing_of_it(verify):
    report = json.loads(verify({"7.5": "525.60.13"}, "--json").stdout)
    assert report["passed"] and report["warnings"] == []


@pytest.mark.parametrize(
    ("served", "driver", "reason", "option"),
    [
        ({"8.9": "525"}, "570.86.10", "RTX 2080 (compute capability 7.5)", "--driver=550.54"),
        ({"7.5": "525.60.13"}, "470.256.02", "needs driver 525.60.13", "--driver=470.256.02"),
    ],
)
def test_it_fails_where_the_import_would_and_says_how_to_serve_all(
    verify, served, driver, reason, option
):
    run = verify(served, driver=driver)
    assert run.returncode == 1 and reason in run.stderr and f"{EXPORT} {option}\n" in run.stderr
    run = verify(served, driver=driver, TFGPU_SKIP_CHECKS="1")
    assert run.returncode == 0 and reason in run.stdout


def test_another_kind_of_machine_is_a_warning_and_explains_a_failure(verify):
    command = f"{EXPORT} --driver=550.54 --virtual=vgpu\n"
    passing = verify({"7.5": "525"}, STANDIN_VGPU="1")
    assert passing.returncode == 0 and "not for a vGPU" in passing.stdout
    failing = verify({"7.5": "525"}, STANDIN_VGPU="1", gpu="aborts")
    assert failing.returncode == 1 and command in passing.stdout and command in failing.stderr
