"""The same programs give the same values on the official TensorFlow 1 and on ours."""

import re

import pytest

from tf1 import results

pytestmark = pytest.mark.install

# All that is known to differ, as patterns of the cases' names. The manual lists the same.
KNOWN_DIFFERENCES = {
    "elementwise": {
        r"Igammac? .* edges": "the limit at infinity, where it was NaN",
        r"Pow float(32|64) edges": "the sign of an infinite power of -0.0 or of minus infinity",
        r"Rsqrt float32 edges": "right at infinity and -0.0, where 1.15's CPU kernel was wrong",
        r"Sqrt float16 edges": "NaN at infinity on the CPU",
        r"Xdivy float32 edges gradient eager": "overflows when dividing by the square of 1e-20",
        r"kernel of XLA's alone": "an error: there are no XLA_CPU and XLA_GPU devices",
    },
    "operations": {
        r"(hsv|lrn) edges$": "some pixels beside an infinity are numbers, and were NaN",
        r"(fractional_pool|max_pool_with_argmax) empty": "an error for a batch of no images",
        r"(conv2d_transpose|segment_max|segment_min) empty": "another class of error",
        r"unsorted_segment_max ordinary gradient eager": "works, and was an error",
        r"distorted_box": "other random boxes from the same seed",
        r"non_max_suppression_ties": "of two boxes with the same score, the first is taken",
    },
    "frameworks": {
        r"dataset_shuffle_then_repeat": "another order from the same seed",
        r"matching_files_in_missing_folder": "matches nothing, and was an error",
        r"forward_gradients": "an error; the module was never public",
    },
    "contrib": {
        r"kernel_without_replacement": "an error that names the operation",
    },
}
# Many edge values are errors in both releases. Here an error would mean that nothing was compared.
WITHOUT_ERRORS = ("contrib", "frameworks")


@pytest.mark.parametrize("program", KNOWN_DIFFERENCES)
def test_only_the_known_cases_differ(pythons, tmp_path, program):
    pythons.real.run(f"{program}.py", tmp_path / "real")
    pythons.ours.run(f"{program}.py", tmp_path / "ours")
    real = results.read(tmp_path / "real")
    differences = results.differences(real, results.read(tmp_path / "ours"))

    known = KNOWN_DIFFERENCES[program]
    unexpected = {
        name: sentence
        for name, sentence in differences.items()
        if not any(re.match(pattern, name) for pattern in known)
    }
    assert unexpected == {}
    for pattern in known:
        assert any(re.match(pattern, name) for name in differences), f"{pattern} differs no more"
    if program in WITHOUT_ERRORS:
        failed = {name for name, result in real.items() if "error" in result}
        assert failed - set(differences) == set()
    if program == "contrib":
        assert "SingleImageRandomDotStereograms" in differences["kernel_without_replacement"]
