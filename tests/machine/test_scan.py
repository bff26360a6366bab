"""The live scan, on made-up machines."""

import json

from standins import machines


def test_every_sample_that_a_scan_could_meet_gives_its_answer(tmp_path):
    cases = list(machines.from_samples(tmp_path))
    assert len(cases) > 25
    for box, expected in cases:
        assert box.facts()[:2] == (expected["capabilities"], expected["driver"]), box.root.name


def test_a_current_nvidia_smi_tells_everything(tmp_path):
    gpu = {
        "name": "NVIDIA GeForce RTX 3090",
        "capabilities": ["8.6"],
        "memory_mb": 24576,
        "pci_id": "10de:2204",
        "ignored": False,
    }
    rest = {"driver": "535.183.01", "ambiguous": False, "wsl": False, "virtual": None, "notes": []}
    found = machines.current_driver(tmp_path).detect()
    assert json.loads(json.dumps(found.to_json())) == {
        "gpus": [gpu],
        "capabilities": ["8.6"],
        **rest,
    }


def test_driver_470_refuses_compute_cap_and_the_id_settles_the_name(tmp_path):
    assert machines.driver_470(tmp_path).facts() == (["3.5"], "470.256.02", [])


def test_an_nvidia_smi_that_only_prints_its_table_is_completed_from_the_bus(tmp_path):
    assert machines.only_the_table(tmp_path).facts() == (["8.6"], "470.141.03", [])


def test_without_a_driver_only_nvidias_display_functions_count(tmp_path):
    assert machines.no_driver(tmp_path).facts() == (["5.0"], None, ["No NVIDIA driver is loaded."])


def test_nouveau_is_named(tmp_path):
    assert machines.nouveau(tmp_path).facts() == (
        ["3.0"],
        None,
        ["The card is held by nouveau, which has no CUDA."],
    )


def test_during_a_mismatch_the_loaded_module_is_the_driver(tmp_path):
    found = machines.mismatch(tmp_path).detect()
    assert found.gpus == [("GeForce GTX 860M", ["5.0"], None, "10de:1392", False)]
    assert (found.driver, list(found.faults)) == ("550.90.07", ["driver-mismatch"])


def test_a_hung_nvidia_smi_is_asked_once_and_the_bus_answers(tmp_path):
    box = machines.hung(tmp_path)
    assert box.facts() == (["3.7"], None, ["nvidia-smi gave no answer in 0.5 seconds."])
    assert (box.root / "calls").read_text().count("asked") <= 1


def test_a_card_that_the_driver_does_not_offer_is_left_out(tmp_path):
    capabilities, _, notes = machines.card_not_offered(tmp_path).facts()
    assert capabilities == ["8.6"] and "GK208 [10de:128b] is on the PCI bus" in notes[0]


def test_blackwell_under_the_closed_module_is_a_fault(tmp_path):
    assert (
        "open kernel module"
        in machines.blackwell_closed_module(tmp_path).detect().faults["driver-not-loaded"]
    )
    assert not machines.blackwell_open_module(tmp_path).detect().faults


def test_wsl_keeps_nvidia_smi_off_the_path(tmp_path):
    found = machines.wsl(tmp_path).detect()
    assert (found.capabilities, found.driver, found.wsl, found.virtual) == (
        ["6.1", "12.0"],
        "581.29",
        True,
        "wsl2",
    )


def test_a_guests_share_of_a_card_is_a_virtual_gpu(tmp_path):
    found = machines.guest(tmp_path).detect()
    assert (found.capabilities, found.wsl, found.virtual) == (["8.6"], False, "vgpu")


def test_a_mac_is_asked_through_system_profiler(tmp_path):
    assert machines.mac(tmp_path).facts() == (["3.0"], None, [])


def test_a_jetson_is_known_by_its_board(tmp_path):
    assert machines.jetson(tmp_path).detect().capabilities == ["5.3"]


def test_an_empty_or_broken_machine_has_no_cards_and_raises_nothing(tmp_path):
    assert machines.empty(tmp_path).facts() == machines.broken(tmp_path).facts() == ([], None, [])


def test_the_driver_library_answers_where_there_is_no_nvidia_smi(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    found = machines.only_the_driver_library(tmp_path).detect()
    assert found.gpus == [("Graphics Device", ["7.5"], None, "10de:1eb8", False)]
