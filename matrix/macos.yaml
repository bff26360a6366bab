format: 1

# The stacks of the NVIDIA Macs. The toolkit is the cask's (macos/platform.yaml), and Python is the user's.
sources:
  spack-2019: spack/spack-packages at 2b32838b8226, py-tensorflow.
  tf-tags: The release's own source and its installation guide.

tensorflow:
  0.9.0: {published: false, avx: false, source: tf-tags}

# Each checksum is attested by the packager named; none was measured here.
archives:
  tensorflow-0.9.0:
    url: https://github.com/tensorflow/tensorflow/archive/v0.9.0.tar.gz
    sha256: 3128c396af19518c642d3e590212291e1d93c5b047472a10cf3245b53adac9c9
    source: spack-2019
  bazel-0.2.0-source:
    url: https://github.com/bazelbuild/bazel/archive/0.2.0.tar.gz
    sha256: e9ba2740d9727ae6d0f9b1ac0c5df331814fd03518fe4b511396ed10780d5272
    source: spack-2022
  bazel-0.4.2-source:
    url: https://github.com/bazelbuild/bazel/releases/download/0.4.2/bazel-0.4.2-dist.zip
    sha256: 8e6f41252abadcdb2cc7a07f910ec4b45fb12c46f0a578672c6a186c7efcdb36
    source: spack-2022
  cudnn-2-macos:
    url: https://developer.download.nvidia.com/compute/redist/cudnn/v2/cudnn-6.5-osx-v2.tgz
    sha256: 7dde2658e9861bb270c327fb3d806232579d48e77b6f495b26c17a4717af97c1
    source: cudnnenv
  cudnn-4-macos:
    url: https://developer.download.nvidia.com/compute/redist/cudnn/v4/cudnn-7.0-osx-x64-v4.0-prod.tgz
    sha256: 675ed2bebe67fe317306fae3c44024ec9a848ee5b0e1fdcb14f9882a4d91aa4e
    source: cudnnenv
  cudnn-5.1-cuda-8.0-macos:
    url: https://developer.download.nvidia.com/compute/redist/cudnn/v5.1/cudnn-8.0-osx-x64-v5.1.tgz
    sha256: 2528f09bfbfafc7397682308d0809f22609b57eea9faec51f320ce8aab2ebec6
    source: cudnnenv

recipes:
  1.1.0-macos:
    archive: tensorflow-1.1.0
    source: [tf-tags, measured]
    bazel: 0.4.2
    disk_gb: 15
    needs: &needs {memory_gb: 5, job_memory_gb: 4, programs: [git, patch, perl, unzip], caches: false}
    patches: protobuf-pin-1.1
    configure:
      <<: &variables
        PYTHON_BIN_PATH: <python>
        GCC_HOST_COMPILER_PATH: /usr/bin/gcc
        TF_NEED_CUDA: 1
        TF_CUDA_COMPUTE_CAPABILITIES: <capabilities>
        TF_CUDA_VERSION: <cuda_version>
        TF_CUDNN_VERSION: <cudnn_major>
        CUDA_TOOLKIT_PATH: <cuda>
        CUDNN_INSTALL_PATH: <cudnn>
        TF_NEED_GCP: 0
      USE_DEFAULT_PYTHON_LIB_PATH: 1
      CC_OPT_FLAGS: <opt_flags>
      TF_ENABLE_XLA: 0
      TF_NEED_HDFS: 0
      TF_NEED_JEMALLOC: 0
      TF_NEED_OPENCL: 0
      TF_BAZEL_TARGETS: <targets>
    without_cuda: {}
    proof:
      <bazel_env>: [TF_CUDA_COMPUTE_CAPABILITIES=<capabilities>, GCC_HOST_COMPILER_PATH=/usr/bin/gcc]
    # The build runs programs that are linked to CUDA, and System Integrity Protection keeps DYLD_LIBRARY_PATH from
    # them. So they get an rpath, which these Bazels pass to such programs only if all share one configuration.
    flags:
      - --config=opt
      - --config=cuda
      - &rpath --linkopt=-Wl,-rpath,<cuda>/lib,-rpath,<cudnn>/lib
      - &one-configuration --distinct_host_configuration=false
      - &room --linkopt=-Wl,-headerpad_max_install_names
    targets:
      tensorflow-gpu: &pip-package //tensorflow/tools/pip_package:build_pip_package
      libtensorflow: //tensorflow/tools/lib_package:libtensorflow
    products:
      tensorflow-gpu:
        package: [bazel-bin/tensorflow/tools/pip_package/build_pip_package, <out>, --gpu]
        files: <out>/*.whl
      libtensorflow: {files: bazel-bin/tensorflow/tools/lib_package/libtensorflow.tar.gz}

  # This configure goes on after a prompt that gets no answer, and writes its settings into the source files.
  0.9.0-macos:
    archive: tensorflow-0.9.0
    source: [tf-tags, spack-2019, measured]
    bazel: 0.2.0
    disk_gb: 15
    needs: *needs
    patches: [capabilities-record, downloads-0.9]
    warning: >-
      This release's build downloads from addresses of 2016, with no fallback, and those downloads may be gone.
      Nobody is known to have built it lately.
    configure: *variables
    proof:
      .configured: TF_CUDA_COMPUTE_CAPABILITIES=<capabilities>
      third_party/gpus/crosstool/clang/bin/crosstool_wrapper_driver_is_not_gcc:
        - GCC_HOST_COMPILER_PATH = ('/usr/bin/gcc')
    flags: [--compilation_mode=opt, --config=cuda, *rpath, *one-configuration, *room]
    targets: {tensorflow-gpu: *pip-package, libtensorflow: "//tensorflow:libtensorflow.so"}
    products:
      tensorflow-gpu:
        package: [bazel-bin/tensorflow/tools/pip_package/build_pip_package, <out>]
        files: <out>/*.whl
      libtensorflow: {files: [bazel-bin/tensorflow/libtensorflow.so, tensorflow/core/public/tensor_c_api.h]}

# 1.1.0 is the last release with a GPU build for macOS, and takes cuDNN 3 or later. 0.9.0 is the last for cuDNN 2.
stacks:
  1.1.0-cuda8.0-macos: &wheel
    system: macos
    tensorflow: 1.1.0
    cuda: 8.0
    cudnn: 5.1
    python: 3.6
    libraries: archives
    archives: {cudnn: cudnn-5.1-cuda-8.0-macos}
    pip: numpy<1.15
  1.1.0-cuda8.0-macos-source: &source
    <<: *wheel
    recipe: 1.1.0-macos
    archives: {cudnn: cudnn-5.1-cuda-8.0-macos, bazel-source: bazel-0.4.2-source}
    evidence:
      level: inspected
      note: Never compiled. This release's ./configure accepted the build's settings, on a Linux that posed as macOS.
  1.1.0-cuda7.5-macos-source:
    <<: *source
    cuda: 7.5
    cudnn: 4
    archives: {cudnn: cudnn-4-macos, bazel-source: bazel-0.4.2-source}
  # Upstream documents Python up to 3.5, but the keg's own code needs 3.6.
  0.9.0-cuda7.5-macos-source:
    <<: *source
    tensorflow: 0.9.0
    recipe: 0.9.0-macos
    cuda: 7.5
    cudnn: 2
    archives: {cudnn: cudnn-2-macos, bazel-source: bazel-0.2.0-source}
    pip: [numpy<1.15, protobuf==3.0.0b2, six, swig<4, wheel]
