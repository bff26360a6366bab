format: 1

# The name that users tap. A fork changes it and runs `make formulae`.
tap: org/tfgpu

# The machine that `tfgpu lock` resolves for, whichever one it runs on. A change takes effect with --upgrade.
baseline:
  glibc: 2.28  # the oldest that a package may need; the newest TensorFlow needs 2.27
  macos: 10.11  # that of the last GPU wheel for the Mac
  driver_cuda: 12.9  # conda-forge's cuDNN asks for a driver, so one that knows this CUDA is assumed
  source: measured

# Where the facts come from. Every fact names one or more of these.
sources:
  measured: Read from the real file, or seen by running it, on x86_64 Linux without a GPU.
  nvidia-notes: NVIDIA's CUDA release notes (Linux driver minimums), read in quoted copies.
  nvidia-gpus: NVIDIA's table of compute capabilities, and the chip names in pci.ids.
  common-knowledge: Widely stated, and not checked again.
  tf-docs: tensorflow/docs at 7c3650212740, site/en/install/source.md.
  tf-package: The release's own package metadata (its `and-cuda` extra or its build_info).
  spack-2022: spack/spack-packages at 65bddd751c2e, py-tensorflow and bazel.
  spack-2026: spack/spack-packages at 1e8cf059e35d, py_tensorflow, cuda, cudnn and build_systems/cuda.py.
  cudnnenv: cudnnenv 0.8.0.
  gentoo-manifests: Gentoo's Manifest files for dev-util/nvidia-cuda-toolkit and dev-libs/cudnn.
  xla-ptxas: openxla/xla, WarnIfBadPtxasVersion.
  xla-48979: openxla/xla#48979, which is about JAX on the same allocator.
  tf-24496: "tensorflow/tensorflow#24496 and #27144."
  tf-62032: tensorflow/tensorflow#62032.
