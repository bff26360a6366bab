format: 1

# What source builds download. Each checksum is attested by the packager named; none was measured here.
sources:
  bazel-it: bazelbuild/bazel-integration-testing at ebafed7fe9f2, tools/bazel_hash_dict.bzl.
  brew-core: Homebrew/homebrew-core, the libtensorflow formula of 2.21.0.
  deepspeech: Mozilla DeepSpeech's tc-vars.sh, in reuben/tensorflow at 6a450f4eeb9a, 4dd327c3244a and 242c395bb1ed.
  hermit: cashapp/hermit-packages at f0517fd7532f, bazel.hcl.
  pytorch: pytorch/pytorch at 020e1517d1d6, .jenkins/pytorch/common_utils.sh.

archives:
  tensorflow-1.1.0:
    url: https://github.com/tensorflow/tensorflow/archive/v1.1.0.tar.gz
    sha256: aad4470f52fa59f54de7b9a2da727429e6755d91d756f245f952698c42a60027
    source: spack-2022
  tensorflow-1.4.1:
    url: https://github.com/tensorflow/tensorflow/archive/v1.4.1.tar.gz
    sha256: 1f75e463318419a1b3ae076d5a92697c1d3a85e8377c946a5510b651ff5c0d60
    source: spack-2022
  tensorflow-1.13.1:
    url: https://github.com/tensorflow/tensorflow/archive/v1.13.1.tar.gz
    sha256: 7cd19978e6bc7edc2c847bce19f95515a742b34ea5e28e4389dade35348f58ed
    source: spack-2022
  tensorflow-1.15.5:
    url: https://github.com/tensorflow/tensorflow/archive/v1.15.5.tar.gz
    sha256: 4c4d23e311093ded2d2e287b18d7c45b07b5984ab88a1d2f91f8f13c886123db
    source: spack-2022
  tensorflow-2.3.4:
    url: https://github.com/tensorflow/tensorflow/archive/v2.3.4.tar.gz
    sha256: 195947838b0918c15d79bc6ed85ff714b24d6d564b4d07ba3de0b745a2f9b656
    source: spack-2022
  tensorflow-2.14.1:
    url: https://github.com/tensorflow/tensorflow/archive/v2.14.1.tar.gz
    sha256: 6b31ed347ed7a03c45b906aa41628ac91c3db7c84cb816971400d470e58ba494
    source: spack-2026
  tensorflow-2.16.2:
    url: https://github.com/tensorflow/tensorflow/archive/v2.16.2.tar.gz
    sha256: 023849bf253080cb1e4f09386f5eb900492da2288274086ed6cfecd6d99da9eb
    source: spack-2026
  tensorflow-2.21.0:
    url: https://github.com/tensorflow/tensorflow/archive/refs/tags/v2.21.0.tar.gz
    sha256: ef3568bb4865d6c1b2564fb5689c19b6b9a5311572cd1f2ff9198636a8520921
    source: brew-core

  bazel-0.4.2-linux:
    url: https://github.com/bazelbuild/bazel/releases/download/0.4.2/bazel-0.4.2-installer-linux-x86_64.sh
    sha256: b76b62a8c0eead1fc2215699382f1608c7bb98529fc48c5e9ef3dfa1b8b7585e
    source: deepspeech
  bazel-0.5.4-linux:
    url: https://github.com/bazelbuild/bazel/releases/download/0.5.4/bazel-0.5.4-installer-linux-x86_64.sh
    sha256: 9981da210d2d96e68662127ba9d96844ce2822524b18e98fcec54a70345cff9c
    source: deepspeech
  bazel-0.19.2-linux:
    url: https://github.com/bazelbuild/bazel/releases/download/0.19.2/bazel-0.19.2-installer-linux-x86_64.sh
    sha256: 42ba631103011594cdf5591ef07658a9e9a5d73c5ee98a9f09651ac4ac535d8c
    source: deepspeech
  bazel-0.26.1-linux:
    url: https://github.com/bazelbuild/bazel/releases/download/0.26.1/bazel-0.26.1-installer-linux-x86_64.sh
    sha256: 488d6b7223a1b3db965b8831c562aba61229a690aad38d75cd8f43012fc04fe4
    source: bazel-it
  bazel-3.1.0-linux:
    url: https://github.com/bazelbuild/bazel/releases/download/3.1.0/bazel-3.1.0-linux-x86_64
    sha256: 753434f4fa730266cf5ce21d1fdd425e1e167dd9347ad3e8adc19e8c0d54edca
    source: pytorch
  bazel-6.1.0-linux:
    url: https://github.com/bazelbuild/bazel/releases/download/6.1.0/bazel-6.1.0-linux-x86_64
    sha256: 6c25a6d716545d6b672ec46f770521cd9ebb63d73617b8f4e6747825d1db1839
    source: hermit

  cuda-10.0-linux:
    url: https://developer.nvidia.com/compute/cuda/10.0/Prod/local_installers/cuda_10.0.130_410.48_linux
    sha256: 92351f0e4346694d0fcb4ea1539856c9eb82060c25654463bfd8574ec35ee39a
    size: 2020126691
    source: [spack-2026, gentoo-manifests]
  cuda-10.2-linux:
    url: https://developer.download.nvidia.com/compute/cuda/10.2/Prod/local_installers/cuda_10.2.89_440.33.01_linux.run
    sha256: 560d07fdcf4a46717f2242948cd4f92c5f9b6fc7eae10dd996614da913d5ca11
    size: 2645419389
    source: [spack-2026, gentoo-manifests]
  cuda-11.8-linux:
    url: https://developer.download.nvidia.com/compute/cuda/11.8.0/local_installers/cuda_11.8.0_520.61.05_linux.run
    sha256: 9223c4af3aebe4a7bbed9abd9b163b03a1b34b855fbc2b4a0d1b706ac09a5a16
    size: 4336730777
    source: [spack-2026, gentoo-manifests]
  cuda-12.3-linux:
    url: https://developer.download.nvidia.com/compute/cuda/12.3.2/local_installers/cuda_12.3.2_545.23.08_linux.run
    sha256: 24b2afc9f770d8cf43d6fa7adc2ebfd47c4084db01bdda1ce3ce0a4d493ba65b
    source: spack-2026
  cudnn-5.1-cuda-8.0-linux:
    url: https://developer.download.nvidia.com/compute/redist/cudnn/v5.1/cudnn-8.0-linux-x64-v5.1.tgz
    sha256: c10719b36f2dd6e9ddc63e3189affaa1a94d7d027e63b71c3f64d449ab0645ce
    source: spack-2026
  cudnn-7.6-cuda-10.0-linux:
    url: https://developer.download.nvidia.com/compute/redist/cudnn/v7.6.5/cudnn-10.0-linux-x64-v7.6.5.32.tgz
    sha256: 28355e395f0b2b93ac2c83b61360b35ba6cd0377e44e78be197b6b61b4b492ba
    source: spack-2026
  cudnn-7.6-cuda-10.2-linux:
    url: https://developer.download.nvidia.com/compute/redist/cudnn/v7.6.5/cudnn-10.2-linux-x64-v7.6.5.32.tgz
    sha256: 600267f2caaed2fd58eb214ba669d8ea35f396a7d19b94822e6b36f9f7088c20
    size: 548210361
    source: [spack-2026, gentoo-manifests]
  cudnn-8.7-cuda-11-linux:
    url: https://developer.download.nvidia.com/compute/redist/cudnn/v8.7.0/local_installers/11.8/cudnn-linux-x86_64-8.7.0.84_cuda11-archive.tar.xz
    sha256: 976c4cba7233c97ae74006afab5172976300ba40f5b250a21f8cf71f59c9f76d
    source: spack-2026
  cudnn-8.9-cuda-12-linux:
    url: https://developer.download.nvidia.com/compute/cudnn/redist/cudnn/linux-x86_64/cudnn-linux-x86_64-8.9.7.29_cuda12-archive.tar.xz
    sha256: 475333625c7e42a7af3ca0b2f7506a106e30c93b1aa0081cd9c13efb6e21e3bb
    size: 864984964
    source: [spack-2026, gentoo-manifests]
