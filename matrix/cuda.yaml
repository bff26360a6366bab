format: 1

sources:
  tf-83724: tensorflow/tensorflow#83724 and pytorch/pytorch#88038, which were read in part.

# oldest, newest: the capabilities that the toolkit can target, less those in `lacks`.
# oldest_driver: runs its machine code. own_driver: shipped with it, and needed for its `ptx` version.
# pip: NVIDIA's Python packages of that release. TensorFlow's `and-cuda` extra is no substitute: its ranges
# are open, it adds an NVSHMEM that nothing loads, and for 2.14 it does not resolve on Python 3.11.
# memory_growth: on these capabilities its cuDNN does not start once TensorFlow has taken all of the card's
# memory, so the start-up code turns memory growth on.
cuda:
  7.5: {oldest: 2.0, newest: 5.3, oldest_driver: 352.31, source: &cuda [spack-2026, nvidia-notes]}
  8.0: {oldest: 2.0, newest: 6.2, oldest_driver: 375.26, source: *cuda}
  9.0: {oldest: 3.0, newest: 7.2, oldest_driver: 384.81, source: *cuda}
  9.2: {oldest: 3.0, newest: 7.2, oldest_driver: 396.37, source: *cuda}
  10.0: {oldest: 3.0, newest: 7.5, oldest_driver: 410.48, memory_growth: [7.5], source: &cuda-10 [spack-2026, nvidia-notes, tf-24496]}
  10.1: {oldest: 3.0, newest: 7.5, oldest_driver: 418.39, memory_growth: [7.5], source: *cuda-10}
  10.2: {oldest: 3.0, newest: 7.5, oldest_driver: 440.33, memory_growth: [7.5], source: *cuda-10}
  11.0: {oldest: 3.5, newest: 8.0, oldest_driver: 450.36.06, ptx: 7.0, source: [nvidia-notes, common-knowledge]}
  11.1: {oldest: 3.5, newest: 8.6, oldest_driver: 450.80.02, own_driver: 455.23, ptx: 7.1, source: *cuda}
  11.8:
    oldest: 3.5
    newest: 9.0
    oldest_driver: 450.80.02
    own_driver: 520.61.05
    ptx: 7.8
    source: [spack-2026, nvidia-notes, measured]
    pip:
      - nvidia-cublas-cu11==11.11.3.6
      - nvidia-cuda-cupti-cu11==11.8.87
      - nvidia-cuda-nvcc-cu11==11.8.89
      - nvidia-cuda-nvrtc-cu11==11.8.89  # cuDNN 8.7 aborts at first use without it
      - nvidia-cuda-runtime-cu11==11.8.89
      - nvidia-cufft-cu11==10.9.0.58
      - nvidia-cusolver-cu11==11.4.1.48
      - nvidia-cusparse-cu11==11.7.5.86
  12.0: {oldest: 5.0, newest: 9.0, oldest_driver: 525.60.13, ptx: 8.0, source: *cuda}
  12.1: {oldest: 5.0, newest: 9.0, oldest_driver: 525.60.13, own_driver: 530.30.02, ptx: 8.1, source: *cuda}
  12.3:
    oldest: 5.0
    newest: 9.0
    oldest_driver: 525.60.13
    own_driver: 545.23.06
    ptx: 8.3
    source: *cuda
    pip:
      - nvidia-cublas-cu12==12.3.4.1
      - nvidia-cuda-cupti-cu12==12.3.101
      - &fixed-ptxas nvidia-cuda-nvcc-cu12==12.6.85  # its own is under `faulty`
      - nvidia-cuda-nvrtc-cu12==12.3.107
      - nvidia-cuda-runtime-cu12==12.3.101
      - nvidia-cufft-cu12==11.0.12.1
      - nvidia-cusolver-cu12==11.5.4.101
      - nvidia-cusparse-cu12==12.2.0.103
      - nvidia-nvjitlink-cu12==12.3.101
  12.5:
    oldest: 5.0
    newest: 9.0
    oldest_driver: 525.60.13
    own_driver: 555.42.02
    ptx: 8.5
    source: *cuda
    pip:
      - nvidia-cublas-cu12==12.5.3.2
      - nvidia-cuda-cupti-cu12==12.5.82
      - *fixed-ptxas
      - nvidia-cuda-nvrtc-cu12==12.5.82
      - nvidia-cuda-runtime-cu12==12.5.82
      - nvidia-cufft-cu12==11.2.3.61
      - nvidia-cusolver-cu12==11.6.3.83
      - nvidia-cusparse-cu12==12.5.1.3
      - nvidia-nccl-cu12==2.30.7
      - nvidia-nvjitlink-cu12==12.5.82
  12.8:
    oldest: 5.0
    newest: 12.0
    lacks: 10.3
    oldest_driver: 525.60.13
    own_driver: 570.26
    source: *cuda
    pip:
      - nvidia-cublas-cu12==12.8.4.1
      - nvidia-cuda-cupti-cu12==12.8.90
      - nvidia-cuda-nvcc-cu12==12.8.93
      - nvidia-cuda-nvrtc-cu12==12.8.93
      - nvidia-cuda-runtime-cu12==12.8.90
      - nvidia-cufft-cu12==11.3.3.83
      - nvidia-cusolver-cu12==11.7.3.90
      - nvidia-cusparse-cu12==12.5.8.93
      - nvidia-nccl-cu12==2.30.7
      - nvidia-nvjitlink-cu12==12.8.93
  12.9:
    oldest: 5.0
    newest: 12.1
    oldest_driver: 525.60.13
    own_driver: 575.51.03
    source: *cuda
    pip:
      - nvidia-cublas-cu12==12.9.3.13
      - nvidia-cuda-cupti-cu12==12.9.79
      - nvidia-cuda-nvcc-cu12==12.9.86
      - nvidia-cuda-nvrtc-cu12==12.9.86
      - nvidia-cuda-runtime-cu12==12.9.79
      - nvidia-cufft-cu12==11.4.1.4
      - nvidia-cusolver-cu12==11.7.5.82
      - nvidia-cusparse-cu12==12.5.10.65
      - nvidia-nccl-cu12==2.30.7
      - nvidia-nvjitlink-cu12==12.9.86

# Releases of a package, from `first` to before `mended`, that are wrong for cards from `oldest` on.
faulty:
  nvidia-cuda-nvcc-cu12:
    first: 12.0
    mended: 12.6.85
    oldest: 9.0
    what: its compiler, ptxas, can give wrong results where a value is clamped to a range
    source: xla-ptxas
  cudatoolkit:
    first: 11.0
    mended: 11.8
    oldest: 8.9
    what: its cuFFT is reported to fail on such a card
    source: tf-83724

# By major release. Where a lock holds cuDNN, its measured kernels narrow this further.
cudnn:
  2: {oldest: 3.0, source: common-knowledge}
  4: {oldest: 3.0, source: common-knowledge}
  5: {oldest: 3.0, source: common-knowledge}
  6: {oldest: 3.0, source: common-knowledge}
  7: {oldest: 3.0, source: common-knowledge}
  8: {oldest: 3.5, source: measured}
  9: {oldest: 5.0, source: measured}

# NVIDIA's own downloads. Each checksum and size is attested by the packagers named; none was measured here.
archives:
  cuda-8.0-linux:
    url: https://developer.nvidia.com/compute/cuda/8.0/Prod2/local_installers/cuda_8.0.61_375.26_linux-run
    sha256: 9ceca9c2397f841024e03410bfd6eabfd72b384256fbed1c1e4834b5b0ce9dc4
    size: 1465528129
    source: [spack-2026, gentoo-manifests]
  cuda-10.1-linux:
    url: https://developer.download.nvidia.com/compute/cuda/10.1/Prod/local_installers/cuda_10.1.243_418.87.00_linux.run
    sha256: e7c22dc21278eb1b82f34a60ad7640b41ad3943d929bebda3008b72536855d31
    size: 2572375299
    source: [spack-2026, gentoo-manifests]
  # NVIDIA replaced this file under the same address in 2017. This is the later one.
  cudnn-6.0-cuda-8.0-linux:
    url: https://developer.download.nvidia.com/compute/redist/cudnn/v6.0/cudnn-8.0-linux-x64-v6.0.tgz
    sha256: 9b09110af48c9a4d7b6344eb4b3e344daa84987ed6177d5c44319732f3bb7f9c
    size: 201134139
    source: [spack-2026, cudnnenv, gentoo-manifests]
  cudnn-7.6-cuda-10.1-linux:
    url: https://developer.download.nvidia.com/compute/redist/cudnn/v7.6.5/cudnn-10.1-linux-x64-v7.6.5.32.tgz
    sha256: 7eaec8039a2c30ab0bc758d303588767693def6bf49b22485a2c00bf2e136cb3
    size: 523418497
    source: [spack-2026, gentoo-manifests]
