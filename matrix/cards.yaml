format: 1

# Every compute capability that exists. One with `instead` is refused, with that advice.
capabilities:
  1.0: &tesla
    architecture: Tesla
    instead: &too-old >-
      it is too old, since TensorFlow has never run below 3.0. Use the CPU:
      `pip install tensorflow-cpu`, or `brew install homebrew/core/libtensorflow`
    source: common-knowledge
  1.1: *tesla
  1.2: *tesla
  1.3: *tesla
  2.0: &fermi {architecture: Fermi, instead: *too-old, source: nvidia-gpus}
  2.1: *fermi
  3.0: {architecture: Kepler, examples: "GT 650M, GT 750M, GTX 680", source: nvidia-gpus}
  3.2: &jetson
    architecture: Tegra
    instead: it is a Jetson, and this tap is for x86_64 only. Use the TensorFlow that NVIDIA builds for JetPack
    source: [nvidia-gpus, common-knowledge]
  3.5: {architecture: Kepler, examples: "GTX 780, Tesla K40", source: nvidia-gpus}
  3.7: {architecture: Kepler, examples: Tesla K80, source: nvidia-gpus}
  5.0: {architecture: Maxwell, examples: "GTX 750 Ti, 940MX", source: nvidia-gpus}
  5.2: {architecture: Maxwell, examples: "GTX 970, Tesla M40", source: nvidia-gpus}
  5.3: *jetson
  6.0: {architecture: Pascal, examples: Tesla P100, source: nvidia-gpus}
  6.1: {architecture: Pascal, examples: "GTX 10 series", source: nvidia-gpus}
  6.2: *jetson
  7.0: {architecture: Volta, examples: V100, source: nvidia-gpus}
  7.2: *jetson
  7.5: {architecture: Turing, examples: "RTX 20 series, T4", source: nvidia-gpus}
  8.0: {architecture: Ampere, examples: A100, source: nvidia-gpus}
  8.6: {architecture: Ampere, examples: "RTX 30 series, A10", source: nvidia-gpus}
  8.7: *jetson
  8.9: {architecture: Ada, examples: "RTX 40 series, L4", source: nvidia-gpus}
  9.0: {architecture: Hopper, examples: H100, source: nvidia-gpus}
  10.0: {architecture: Blackwell, examples: B200, source: nvidia-gpus}
  10.3: {architecture: Blackwell, examples: B300, source: nvidia-gpus}
  11.0: *jetson
  12.0: {architecture: Blackwell, examples: RTX 50 series, source: nvidia-gpus}
  12.1:
    architecture: Blackwell
    instead: it is the GB10, an Arm system, and this tap is for x86_64 only. Use NVIDIA's own containers
    source: nvidia-gpus

# Linux driver branches. A later branch does not drive the architectures in `last_for`.
# `dropped_by` is the first branch that no longer drives them. It is not the next number: Windows, whose driver
# WSL2 uses, numbers branch 580 as 580 to 582.
drivers:
  340: {last_for: Tesla, source: common-knowledge}
  390: {last_for: Fermi, dropped_by: 396, source: common-knowledge}
  418: {source: nvidia-notes}
  450: {source: nvidia-notes}
  470: {last_for: Kepler, dropped_by: 495, source: common-knowledge}
  535: {source: nvidia-notes}
  550: {source: nvidia-notes}
  570: {source: nvidia-notes}
  580: {last_for: [Maxwell, Pascal, Volta], dropped_by: 590, source: common-knowledge}
  590: {source: common-knowledge}
