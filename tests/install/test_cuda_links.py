"""The one layout of CUDA's links, which kegs, locks, rehearsals and `setup` share."""

from tfgpu_keg import cuda_links


def lay_out(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)
    return folder


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_tensorflow_finds_every_library_but_never_a_drivers(tmp_path):
    site = lay_out(
        tmp_path / "site [1]",
        "nvidia/cuda_nvrtc/lib/libnvrtc.so.12",
        "nvidia/nccl/lib/libnccl.so.2",
    )
    conda = lay_out(tmp_path / "conda", "lib/libz.so.1", "lib/libcuda.so.1", "lib/libssl.so.3")
    (site / "tensorflow").mkdir()
    cuda_links.link_python(str(tmp_path / "cuda"), str(site), str(conda))
    assert contents(site / "tensorflow") == {
        "libnvrtc.so": "nvidia/cuda_nvrtc/lib/libnvrtc.so.12",
        "libnvrtc.so.12": "nvidia/cuda_nvrtc/lib/libnvrtc.so.12",
        "libnccl.so.2": "nvidia/nccl/lib/libnccl.so.2",
        "libz.so.1": "lib/libz.so.1",
    }


def test_libdevice_comes_from_the_package_that_has_ptxas(tmp_path):
    site = lay_out(
        tmp_path / "site",
        "nvidia/cuda_nvcc/bin/ptxas",
        "nvidia/cuda_nvcc/nvvm/libdevice/libdevice.10.bc",
    )
    conda = lay_out(tmp_path / "conda", "lib/libdevice.10.bc")
    cuda_links.link_python(str(tmp_path / "cuda"), str(site), str(conda))
    assert (
        (tmp_path / "cuda/nvvm/libdevice/libdevice.10.bc")
        .read_text()
        .startswith("nvidia/cuda_nvcc")
    )


def test_a_part_of_cudnn_has_each_name_that_cudnn_tries_even_when_moved(tmp_path):
    files = ("nvidia/cudnn/lib/libcudnn_graph.so.9", "nvidia_cudnn_cu12-9.10.2.21.dist-info/RECORD")
    cuda_links.move_packages(str(tmp_path / "cuda"), str(lay_out(tmp_path / "site", *files)))
    cuda_links.expose(str(tmp_path / "cuda"))
    endings = ("", ".9", ".9.10", ".9.10.2")
    assert contents(tmp_path / "cuda/lib") == {
        f"libcudnn_graph.so{ending}": files[0] for ending in endings
    }


def test_a_toolkits_library_is_copied_once_and_its_other_names_are_links(tmp_path):
    toolkit = lay_out(tmp_path / "toolkit", "lib64/libcublas.so.8.0.61")
    (toolkit / "lib64/libcublas.so.8.0").symlink_to("libcublas.so.8.0.61")
    cuda_links.copy(str(tmp_path / "cuda"), str(toolkit))
    assert str((tmp_path / "cuda/lib/libcublas.so.8.0").readlink()) == "libcublas.so.8.0.61"
    assert not (tmp_path / "cuda/lib/libcublas.so.8.0.61").is_symlink()
