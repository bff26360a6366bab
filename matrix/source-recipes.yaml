format: 1

# How each release is configured and built. docs/maintainers/matrix.md describes the keys and each <name>.
# Configure has had four eras; a comment marks the first recipe of each.
# disk_gb is a cautious guess: at least twice what Gentoo's ebuilds demand, and the unpacked toolkit.
recipes:
  # A shell script. It records nothing, and Bazel reads the environment.
  1.1.0:
    archive: tensorflow-1.1.0
    source: &attested [tf-docs, spack-2026, measured]
    bazel: 0.4.2
    gcc: &gcc-1
      oldest: 4.8
      newest: 7
      with_cuda: &nvcc {8.0: 5, 10.0: 7, 10.1: 8, 10.2: 8, 11.8: 11, 12.2: 12, 12.3: 12}
    disk_gb: 15
    needs: &old-bazel
      <<: &memory
        memory_gb: 5  # what Gentoo's ebuilds demand
        job_memory_gb: 4  # 10 GB was too little for six jobs (tensorflow/tensorflow#42066)
      # Bazel's installer unzips itself, and before 1.0 Bazel cannot patch what it downloads.
      programs: [git, patch, perl, unzip]
      caches: false  # --disk_cache and --repository_cache are used from Bazel 0.19
    patches: [protobuf-pin-1.1, grpc-gettid, cuda-floatn]
    configure:
      <<:
        - &every-release
          PYTHON_BIN_PATH: <python>
          USE_DEFAULT_PYTHON_LIB_PATH: 1
          CC_OPT_FLAGS: <opt_flags>
          GCC_HOST_COMPILER_PATH: <gcc>
          TF_NEED_CUDA: 1
        - &local-cuda
          TF_CUDA_COMPUTE_CAPABILITIES: <capabilities>
          TF_CUDA_VERSION: <cuda_version>
          TF_CUDNN_VERSION: <cudnn_major>
        - &toolkit-path
          CUDA_TOOLKIT_PATH: <cuda>
          CUDNN_INSTALL_PATH: <cudnn>
        - &questions-2017
          TF_ENABLE_XLA: 0
          TF_NEED_GCP: 0
          TF_NEED_HDFS: 0
          TF_NEED_JEMALLOC: 0
          TF_NEED_OPENCL: 0
      TF_BAZEL_TARGETS: <targets>  # or configure downloads what nearly every target needs
    without_cuda: {}
    proof:
      <bazel_env>: [TF_CUDA_COMPUTE_CAPABILITIES=<capabilities>, GCC_HOST_COMPILER_PATH=<gcc>]
    flags: &flags [--config=opt, --config=cuda]
    targets: &targets
      tensorflow-gpu: //tensorflow/tools/pip_package:build_pip_package
      libtensorflow: //tensorflow/tools/lib_package:libtensorflow
    products: &products
      tensorflow-gpu:
        package: [bazel-bin/tensorflow/tools/pip_package/build_pip_package, <out>, --gpu]
        files: <out>/*.whl
      libtensorflow: &library {files: bazel-bin/tensorflow/tools/lib_package/libtensorflow.tar.gz}

  # configure.py, which takes CUDA_TOOLKIT_PATH and writes a bazelrc.
  1.4.1:
    archive: tensorflow-1.4.1
    source: *attested
    bazel: 0.5.4
    gcc: *gcc-1
    disk_gb: 15
    needs: *old-bazel
    patches: [protobuf-pin-1.4, grpc-gettid, cuda-floatn]
    configure:
      <<: [*every-release, *local-cuda, *toolkit-path, *questions-2017]
      TF_CUDA_CLANG: 0
      TF_NEED_GDR: 0
      TF_NEED_MPI: 0
      TF_NEED_S3: 0
      TF_NEED_VERBS: 0
    without_cuda: {}
    proof: &proof
      .tf_configure.bazelrc:
        - build --action_env TF_CUDA_COMPUTE_CAPABILITIES="<capabilities>"
        - build --action_env GCC_HOST_COMPILER_PATH="<gcc>"
        - build --config=cuda
    flags: *flags
    targets: *targets
    products: *products

  1.13.1:
    archive: tensorflow-1.13.1
    source: *attested
    bazel: 0.19.2
    gcc: *gcc-1
    disk_gb: 20
    needs: &caching-bazel {<<: *old-bazel, caches: true}
    patches: [nccl-question, own-binutils, icu-mirror, grpc-gettid]
    configure:
      <<:
        - *every-release
        - *local-cuda
        - *toolkit-path
        - &questions-2019
          TF_CUDA_CLANG: 0
          TF_NEED_ROCM: 0
          TF_NEED_TENSORRT: 0
          TF_SET_ANDROID_WORKSPACE: 0
        - &no-xla
          TF_ENABLE_XLA: 0  # it needs capability 3.5
          TF_NEED_OPENCL_SYCL: 0
      TF_NEED_MPI: 0
    without_cuda: &no-download {TF_DOWNLOAD_CLANG: 0}
    proof: *proof
    flags: [--config=opt, --config=cuda, --config=nonccl]
    targets: *targets
    products: *products

  # TF_CUDA_PATHS.
  1.15.5:
    archive: tensorflow-1.15.5
    source: *attested
    bazel: 0.26.1
    gcc: &gcc-2 {oldest: 5, newest: 9, with_cuda: *nvcc}
    disk_gb: 20
    needs: *caching-bazel
    patches: [rules-docker, grpc-gettid]
    configure:
      <<:
        - *every-release
        - *local-cuda
        - &cuda-paths
          TF_CUDA_PATHS: <cuda>,<cudnn>
          GCC_HOST_COMPILER_PREFIX: <binutils>
        - *questions-2019
        - *no-xla
      TF_NEED_MPI: 0
    without_cuda: *no-download
    proof: *proof
    flags: *flags
    targets: *targets
    products: *products

  2.3.4:
    archive: tensorflow-2.3.4
    source: [tf-docs, spack-2026, measured, tf-46653]
    bazel: 3.1.0
    gcc: *gcc-2
    disk_gb: 30
    needs: *memory
    configure:
      <<: [*every-release, *local-cuda, *cuda-paths, *questions-2019, *no-xla]
    without_cuda: *no-download
    proof: *proof
    # Without the last flag the built library ignores a 3.0 card, whatever configure was told.
    flags: [--config=opt, --config=cuda, --copt=-DTF_EXTRA_CUDA_CAPABILITIES=3.0]
    targets: *targets
    products: *products

  2.14.1: &recipe-2-14
    archive: tensorflow-2.14.1
    source: *attested
    bazel: 6.1.0
    gcc: {oldest: 9.4, newest: 12, with_cuda: *nvcc}
    disk_gb: 40
    needs: *memory
    configure:
      <<: [*every-release, *local-cuda, *cuda-paths, *questions-2019]
      TF_PYTHON_VERSION: <python_version>
    without_cuda: &no-clang {TF_NEED_CLANG: 0}
    proof: *proof
    flags: *flags
    targets: *targets
    products:
      # The wheel keeps the name `tensorflow`, which other packages ask for.
      tensorflow-gpu:
        package: [bazel-bin/tensorflow/tools/pip_package/build_pip_package, <out>]
        files: <out>/*.whl
      libtensorflow: *library

  2.16.2: {<<: *recipe-2-14, archive: tensorflow-2.16.2, bazel: 6.5.0}

  # Hermetic CUDA. Configure records GCC_HOST_COMPILER_PATH, and the build then uses a Clang that it downloads.
  2.21.0:
    archive: tensorflow-2.21.0
    source: [tf-docs, spack-2026, measured, ml-rules, brew-core]
    # Upstream's guide says 7.4.1, but its tree asked for 7.7 before this release, and homebrew/core uses its newest 7.
    bazel: 7.7.1
    gcc: {oldest: 12, newest: 14}
    hermetic:
      cuda: {12.5: 12.5.1, 12.8: 12.8.1, 12.9: 12.9.1}
      cudnn: {9.3: 9.3.0, 9.8: 9.8.0, 9.10: 9.10.2}
    disk_gb: 50
    needs: *memory
    syntax: prefixed
    configure:
      <<: *every-release
      HERMETIC_CUDA_COMPUTE_CAPABILITIES: <capabilities>
      HERMETIC_CUDA_VERSION: <cuda_release>
      HERMETIC_CUDNN_VERSION: <cudnn_release>
      # Set and empty means "download it".
      LOCAL_CUDA_PATH: ""
      LOCAL_CUDNN_PATH: ""
      LOCAL_NCCL_PATH: ""
      TF_CUDA_CLANG: 0
      TF_NEED_ROCM: 0
      TF_SET_ANDROID_WORKSPACE: 0
    without_cuda: *no-clang
    proof:
      .tf_configure.bazelrc:
        - build:cuda --repo_env HERMETIC_CUDA_COMPUTE_CAPABILITIES="<capabilities>"
        - build:cuda --repo_env HERMETIC_CUDA_VERSION="<cuda_release>"
        - build:cuda --repo_env HERMETIC_CUDNN_VERSION="<cudnn_release>"
        - build --action_env GCC_HOST_COMPILER_PATH="<gcc>"
        - build --config=cuda
    # nvcc compiles the kernels, since that Clang cannot for 12.0 (tensorflow/tensorflow#89272).
    # Without cuda_wheel, which has to follow the other two, the result is linked to the driver and to the CUDA in
    # Bazel's own folder, and does not load without them (tensorflow/tensorflow#86413). So the library needs it too.
    flags:
      - --config=opt
      - --config=cuda
      - --config=cuda_nvcc
      - --config=cuda_wheel
      - --repo_env=ML_WHEEL_TYPE=release
      - --repo_env=HERMETIC_PYTHON_VERSION=<python_version>
    targets:
      tensorflow-gpu: //tensorflow/tools/pip_package:wheel
      libtensorflow:
        - //tensorflow/tools/lib_package:clib
        - //tensorflow/tools/lib_package:cheaders
        - //tensorflow/tools/lib_package:eager_cheaders
        - //tensorflow/tools/lib_package:clicenses
    products:
      tensorflow-gpu:
        flags: [--repo_env=USE_PYWRAP_RULES=1, --repo_env=WHEEL_NAME=tensorflow]
        files: bazel-bin/tensorflow/tools/pip_package/wheel_house/*.whl
      libtensorflow:
        flags: [--repo_env=USE_PYWRAP_RULES=, --config=monolithic]
        files:
          - bazel-bin/tensorflow/tools/lib_package/clib.tar
          - bazel-bin/tensorflow/tools/lib_package/cheaders.tar
          - bazel-bin/tensorflow/tools/lib_package/eager_cheaders.tar
          - bazel-bin/tensorflow/tools/lib_package/clicenses.tar
