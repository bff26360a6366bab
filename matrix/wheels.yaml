format: 1

sources:
  tf-41892: tensorflow/tensorflow#41892, where 2.2 works on a 5.0 card. The earlier releases are built alike.
  tf-62320: tensorflow/tensorflow#62320, where 2.15 trains on a 9.0 card after a long first start. It was read in part.

# TensorFlow's official Linux wheels. Which cards each serves is measured by `tfgpu lock`, not typed here.
tensorflow:
  1.4.1: {package: tensorflow-gpu, avx: false, needs_cuda: true, source: tf-docs}
  1.13.1: {<<: &with-ptx {nccl_lacks_ptx: true, source: [tf-docs, tf-41892]}, package: tensorflow-gpu, needs_cuda: true}
  1.14.0: {<<: *with-ptx, package: tensorflow-gpu}
  1.15.5: {<<: *with-ptx, package: tensorflow-gpu}
  2.0.4: {<<: *with-ptx, package: tensorflow-gpu}
  2.1.4: *with-ptx
  2.2.3: *with-ptx
  2.3.4: {source: tf-docs}
  2.4.4:
    source: tf-docs
    driver_floor:
      driver: 450.80.02
      because: its ptxas is that of CUDA 11.8
      source: nvidia-notes
  2.5.3: &ptx-for-later-cards {nccl_lacks_ptx: true, source: [tf-docs, measured, tf-62320]}
  2.6.5: *ptx-for-later-cards
  2.7.4: *ptx-for-later-cards
  2.8.4: *ptx-for-later-cards
  2.9.3: *ptx-for-later-cards
  2.10.1: *ptx-for-later-cards
  2.11.1: *ptx-for-later-cards
  2.12.1: *ptx-for-later-cards
  2.13.1: *ptx-for-later-cards
  2.14.1:
    <<: &packaged-with-ptx {nccl_lacks_ptx: true, source: [tf-package, measured, tf-62320]}
    driver_floor:
      driver: 470
      because: it is reported not to start cuDNN on driver 450
      source: tf-62032
  2.15.1: *packaged-with-ptx
  2.16.2: {source: tf-package}
  2.17.1: {source: tf-package}
  2.18.1: {source: tf-package}
  2.19.1: {source: tf-package}
  2.20.0: {source: tf-package}
  2.21.0: {source: tf-package}
  2.22.1:
    source: tf-package
    reported_failure:
      virtual: wsl2
      what: it reserves GPU memory in a way that WSL2 is said to refuse from 4 GiB on
      source: xla-48979

# Among stacks of one release, the first that fits is chosen. `<<` passes on no `evidence`: a new stack earns it.
stacks:
  2.22.1-cuda12.5:
    # From 2.20 TensorFlow puts no ceiling on NumPy, and cannot be imported with 2.6.0.
    <<: &cuda-12-5 {cuda: 12.5, cudnn: 9, python: 3.12, c_library: true, pip: &numpy numpy<2.6}
    tensorflow: 2.22.1
    for_several_cards: &several nvidia-nccl-cu12
    evidence: &installed {level: installed}
  2.22.1-cuda12.9: {<<: *cuda-12-5, tensorflow: 2.22.1, cuda: 12.9, for_several_cards: *several, evidence: *installed}
  2.21.0-cuda12.5: {<<: *cuda-12-5, tensorflow: 2.21.0, evidence: *installed}
  2.21.0-cuda12.9: {<<: *cuda-12-5, tensorflow: 2.21.0, cuda: 12.9, cudnn: 9.10, evidence: *installed}
  2.20.0-cuda12.5:
    <<: *cuda-12-5
    tensorflow: 2.20.0
    # TensorBoard, which comes with releases up to here, needs the pkg_resources of setuptools.
    pip: [&setuptools setuptools<81, *numpy]
    evidence: *installed
  2.19.1-cuda12.5: {<<: *cuda-12-5, tensorflow: 2.19.1, pip: *setuptools, evidence: *installed}
  2.18.1-cuda12.5: {<<: *cuda-12-5, tensorflow: 2.18.1, pip: *setuptools, evidence: *installed}
  2.17.1-cuda12.3:
    <<: &cuda-12-3 {cuda: 12.3, cudnn: 8.9, python: 3.12, c_library: true}
    tensorflow: 2.17.1
    # With NumPy 1, which these releases need, Keras 3.16 cannot save a model as HDF5.
    pip: [*setuptools, &nccl nvidia-nccl-cu12==2.19.3, &keras keras<3.16]
    evidence: *installed
  2.16.2-cuda12.3:
    <<: *cuda-12-3
    tensorflow: 2.16.2
    pip: [*setuptools, *keras]
    without: libnccl.so.2  # NCCL is built in
    evidence: *installed
  # From here to 2.5, all but NCCL has PTX that any later card can compile.
  2.15.1-cuda12.3:
    <<: *cuda-12-3
    tensorflow: 2.15.1
    python: 3.11
    pip: [*setuptools, *nccl]
    forward_compatible: true
    evidence: *installed
  2.14.1-cuda11.8:
    <<: &cuda-11-8 {cuda: 11.8, cudnn: 8.7, python: 3.11, c_library: true, forward_compatible: true}
    tensorflow: 2.14.1
    pip: *setuptools
    evidence: *installed
  2.13.1-cuda11.8:
    <<: *cuda-11-8
    tensorflow: 2.13.1
    pip: [*setuptools, &curand nvidia-curand-cu11==10.3.0.86]
    evidence: *installed
  2.12.1-cuda11.8: {<<: *cuda-11-8, tensorflow: 2.12.1, pip: [*setuptools, *curand], evidence: *installed}
  # 2.5 to 2.11 were built for CUDA 11.2, whose libraries 11.8's replace, all but the profiler's.
  2.11.1-cuda11.8:
    <<: &for-cuda-11-2
      cuda: 11.8
      cudnn: 8.7
      python: 3.10
      c_library: true
      forward_compatible: true
      pip: [*setuptools, *curand, numpy<1.24]  # they put no ceiling on NumPy
      without: libcupti.so.11.2
    tensorflow: 2.11.1
    evidence: &installed-without-profiler
      level: installed
      note: Its CUDA libraries load, and its values are right on the CPU. The GPU profiler lacks CUPTI 11.2.
  2.10.1-cuda11.8: {<<: *for-cuda-11-2, tensorflow: 2.10.1, evidence: *installed-without-profiler}
  2.9.3-cuda11.8: {<<: *for-cuda-11-2, tensorflow: 2.9.3, evidence: *installed-without-profiler}
  2.8.4-cuda11.8: {<<: *for-cuda-11-2, tensorflow: 2.8.4, evidence: *installed-without-profiler}
  2.7.4-cuda11.8: {<<: *for-cuda-11-2, tensorflow: 2.7.4, python: 3.9, evidence: *installed-without-profiler}
  2.6.5-cuda11.8: {<<: *for-cuda-11-2, tensorflow: 2.6.5, python: 3.9, evidence: *installed-without-profiler}
  2.5.3-cuda11.8:
    <<: *for-cuda-11-2
    tensorflow: 2.5.3
    python: 3.9
    # A later protobuf stops the import. uv takes a pre-release, as this Keras is, only where it is named.
    pip: [*setuptools, *curand, &protobuf protobuf<3.21, keras-nightly==2.5.0.dev2021032900]
    evidence: *installed-without-profiler
  # It opens cuSOLVER 10, which only CUDA 11.0 has. Its XLA cannot do without ptxas, which conda-forge's CUDA lacks.
  2.4.4-cuda11.0:
    tensorflow: 2.4.4
    cuda: 11.0
    cudnn: 8.0
    python: 3.8
    libraries: conda
    c_library: true
    pip: [*protobuf, nvidia-cuda-nvcc-cu11==11.8.89]
    ptxas: 11.8
    evidence: *installed
  # NVIDIA has no Python packages of CUDA 10.
  2.3.4-cuda10.1:
    <<: &cuda-10-1 {cuda: 10.1, cudnn: 7.6, python: 3.8, libraries: conda, c_library: true, pip: *protobuf}
    tensorflow: 2.3.4
    evidence:
      level: installed
      note: Its CUDA libraries load, and its values are right on the CPU. XLA on the GPU needs a ptxas of your own.
  # The earlier wheels have no C headers. They do have PTX for 3.5, and so can be adapted for 3.0.
  2.2.3-cuda10.1:
    <<: &adapted {<<: *cuda-10-1, c_headers: &headers tensorflow-cpu==2.3.4, adapted: true}
    tensorflow: 2.2.3
    evidence: *installed
  2.1.4-cuda10.1: {<<: *adapted, tensorflow: 2.1.4, python: 3.7, evidence: *installed}
  2.0.4-cuda10.0: {<<: &cuda-10-0 {<<: *adapted, cuda: 10.0, python: 3.7}, tensorflow: 2.0.4, evidence: *installed}
  # With h5py 3, Keras cannot read its own model files.
  1.15.5-cuda10.0:
    <<: *cuda-10-0
    tensorflow: 1.15.5
    pip: [protobuf<3.21, h5py<3]
    evidence: *installed
  # On later cards the kernels of 1.15 give NaN, so there its Python runs on the libraries of 2.5.3.
  # That is the oldest release that takes CUDA 11.8, and it has a wheel for a Python that 1.15 has.
  1.15.5-cuda11.8:
    <<: *for-cuda-11-2
    tensorflow: 1.15.5
    runtime: 2.5.3
    oldest: 7.5  # for a machine that has a later card too; alone, 7.5 gets the stack above
    python: 3.7
    c_library: false
    pip: [protobuf<3.21, h5py<3, *curand]
    evidence: *installed-without-profiler
  # Its AutoGraph cannot read the syntax trees of a later gast.
  1.14.0-cuda10.0:
    <<: *cuda-10-0
    tensorflow: 1.14.0
    pip: [protobuf<3.21, h5py<3, numpy<1.17, gast<0.3]
    evidence: *installed
  # Not 1.13.2, since TensorFlow.jl was written for 1.13.1.
  1.13.1-cuda10.0:
    <<: *cuda-10-0
    tensorflow: 1.13.1
    pip: [protobuf<3.21, h5py<3, numpy<1.17]
    evidence:
      level: installed
      note: With NVIDIA's libcuda, which its import needs, its libraries load and its values are right on the CPU.
  1.4.1-cuda8.0:
    tensorflow: 1.4.1
    cuda: 8.0
    cudnn: 6
    python: 3.6
    libraries: archives
    archives: {cuda: cuda-8.0-linux, cudnn: cudnn-6.0-cuda-8.0-linux}
    without: enum34  # a Python 2 backport that can hide the standard enum module
    c_library: true
    c_headers: *headers
    evidence:
      level: inspected
      note: The real wheel computed on the CPU, but with stand-ins for CUDA 8, cuDNN 6 and the driver's library.
