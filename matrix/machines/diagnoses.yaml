# What `tfgpu doctor` knows, and the source of docs/troubleshooting.md.
#
# Causes stand root first: where a log shows several, the earlier one is named first. A signature has
#   text     the message as a tool prints it. People find the troubleshooting page by it.
#   pattern  a regular expression for its other wordings; without one, `text` itself is looked for.
#            Runs of white space in the log count as one space. Repetition must be bounded: {0,80}, not * or +.
#   needs    patterns that must also be in the log
#   absent   patterns that must not be
#   weak     other causes print this too, so it counts only when nothing else does
#   survived TensorFlow goes on with the CPU, so it is only a note if an exception that is not `about_the_gpu` follows
#   bound    an entry of ../bindings/bounds.yaml. The doctor says how to meet it in the reader's environment.
#   fix      follows that, and comes before the cause's own
# A cause's own `needs`, `absent` and `survived` hold for all its signatures. `fix_for` has its fix for one of the `readers`.
# A cause without signatures is found by examining the machine, or by the table of verdicts.
#
# A fix never says which stack to install. It has {stack}, which becomes the plan for the reader's card and driver (on
# the cause's `virtual` kind of machine, if it names one). `tfgpu` becomes the command as the reader starts it.
format: 1

sources:
  - Messages of TensorFlow 0.9 to 2.22, CUDA, cuDNN and nvidia-smi, after public reports and general knowledge of them
  - cuDNN on older cards, https://github.com/SciML/SciMLBenchmarks.jl/pull/1736
  - RTX 50, https://github.com/tensorflow/tensorflow/issues/111958
  - cuDNN on an old driver, https://github.com/tensorflow/tensorflow/issues/62032
  - TensorFlow 1 on RTX 30, https://github.com/tensorflow/tensorflow/issues/44832
  - A fork after CUDA has started, https://github.com/tensorflow/tensorflow/issues/57877

# What {stack} becomes where the card is not known. {variable} and {option} state a `virtual` kind of machine.
next_stack:
  homebrew: >-
    Run `{variable}brew reinstall tensorflow-gpu --with-cc=auto`, which installs the newest release that the card and
    the driver can run.
  no_homebrew: >-
    Run `tfgpu export tfgpu-stack{option}`, then `pip install ./tfgpu-stack` or `uv add ./tfgpu-stack`, for the newest
    release that the card and the driver can run. Or run `tfgpu setup{option}` in your project, which makes a new
    environment from its requirements.
  setup: >-
    On the machine with the card, run `tfgpu setup --cc auto --nearest{option}` in your project. It takes the release
    nearest to the project's own that the card and the driver can run.

# Someone whose `signs` are in the log is given no fix that names what they `lack`. `fix` serves where none is left.
readers:
  windows:
    title: On Windows
    signs: [&windows '\b[A-Za-z]:\\\w|\.dll\b|win_amd64|(?i:(?:OS|platform|distribution).{0,40}\bWindows)']
    absent: [&linux '\.so\b|/home/|/usr/|\bWSL2?\b(?! or)']
    lacks: [tf-python, brew, '`tfgpu', sudo, unset, export, LD_LIBRARY_PATH]
    fix: >-
      tfgpu does not run on Windows itself, where TensorFlow's GPU support ends with 2.10. Install WSL2 with
      `wsl --install`, and use tfgpu inside it.
  node:
    title: With Node.js
    signs: ['tfjs|node_modules|node-pre-gyp|\bnode \S{1,80}\.[cm]?[jt]s\b|\bnpm (?:start|run|ERR)']
    lacks: [tf-python, tensorflow-gpu, tfgpu venv, tfgpu export, tfgpu setup]
    fix: >-
      `tfjs-node-gpu` brings its own TensorFlow, which tfgpu does not replace. Use its newest release, and give it
      the CUDA and cuDNN that it asks for through `PATH` and `LD_LIBRARY_PATH`.
  library:
    title: With Julia or the C library
    signs: ['\.julia/|\.jl:\d|julia>|libtensorflow\.(?:so|dylib)']
    absent: ['site-packages']
    lacks: [tf-python, tensorflow-gpu, tfgpu venv, tfgpu export, tfgpu setup]
    fix: >-
      With Homebrew, run `brew reinstall org/tfgpu/libtensorflow --with-cc=auto` (`libtensorflow@1.13` for
      TensorFlow.jl) and load that copy, as its caveats say. It brings its own CUDA.
  container:
    title: In a container
    signs:
      - &container '(?:docker|podman)(?:[- ]compose)? (?:run|exec|up|build)|(?:apptainer|singularity) (?:run|exec|shell)|kubectl |docker: Error|nvidia-container-|/usr/local/nvidia/lib|root@[0-9a-f]{12}\b'
    lacks: [sudo, Reboot., lspci]
    fix: The driver belongs to the host. Run `tfgpu doctor` there, outside the container.
  # The environment's own files tell, and no sign in the log.
  setup:
    title: In an environment that setup made
    signs: []
    lacks: [tfgpu export, '`tfgpu setup`']
    fix: "{stack}"
  no_homebrew:
    title: Without Homebrew
    signs: [*container]
    absent: ['linuxbrew|tf-python']
    lacks: [tf-python, 'brew ']
    fix: "{stack}"

causes:
  python-unsupported:
    title: The release has no wheel for this Python
    why: Each TensorFlow release is built for a few 64-bit Pythons, and the newest Python waits for the next release.
    fix: >-
      `brew install org/tfgpu/tensorflow-gpu`, or `tensorflow-gpu@X.Y` for one release, brings a Python that fits.
      `tfgpu plan` names it.
    fix_for:
      no_homebrew: Run `tfgpu setup` in your project, which brings a Python that fits. `tfgpu plan` names it.
      windows: >-
        Use an older 64-bit Python. TensorFlow 2.10, the last with GPU support on Windows itself, needs 3.7 to 3.10.
        Later releases reach the GPU only under WSL2.
    absent: [&offline 'Retrying \(Retry|Could not fetch URL|SSLError|ProxyError|--no-index']
    signatures:
      - text: "ERROR: No matching distribution found for tensorflow"
        pattern: "(?:No matching distribution found for|satisfies the requirement|installation candidates for)
          tensorflow(?:[-_][cg]pu)?(?![\\w-])"
      - text: tensorflow==2.15.1 has no wheels with a matching Python ABI tag
        pattern: "tensorflow(?:-[cg]pu)?(?![\\w-]).{0,80}(?:no wheels with a matching Python|doesn't have a source distribution)"

  extra-unresolvable:
    title: The extra `and-cuda` cannot be installed
    why: >-
      It pins packages that the Python index does not offer for this system. That of TensorFlow 2.15.0 pins a TensorRT
      that only NVIDIA's own index has, and NVIDIA's packages are for Linux.
    fix: >-
      Ask for the last patch of the release, such as 2.15.1. Or leave the extra out: `tfgpu setup` in your project
      installs the release that it asks for, with a CUDA that fits.
    fix_for:
      windows: Install WSL2 with `wsl --install`, and install TensorFlow inside it.
    absent: [*offline]
    signatures:
      - text: 'ERROR: No matching distribution found for tensorrt-libs==8.6.1; extra == "and-cuda"'
        pattern: (?:No matching distribution found for|satisfies the requirement|there is no version of) (?:tensorrt|nvidia)[-_=]
        needs: ['and[-_]cuda']

  install-interrupted:
    title: An install was interrupted
    why: Homebrew takes the old keg out of use before it makes the new one, and was killed in between, or is still at work.
    fix: >-
      If no `brew` is running, run the command that was interrupted again. It first repairs what was left: it keeps the
      new keg if that was finished, and otherwise puts the old one back. `brew upgrade tensorflow-gpu` makes the same
      repair, but does not finish a change of card or options.

  keg-uninstalled:
    title: The keg behind this environment was uninstalled
    why: An environment from `brew tfgpu venv` takes its Python, TensorFlow and CUDA from a keg. Your own packages are still there.
    fix: Run the command that is given above. `tfgpu verify` then shows whether the environment fits the new keg.

  changed-file:
    title: A file in the keg has changed since it was installed
    why: Kegs share files through a cache, so one edit can reach several of them.
    fix: Run `brew reinstall tensorflow-gpu`, which downloads the changed files again.

  changed-package:
    title: The keg's packages have been changed
    why: A package was added, removed or replaced, as pip does.
    fix: Run `brew reinstall tensorflow-gpu`, and keep your own packages in an environment from `brew tfgpu venv DIR`.

  uv-stopped:
    title: uv was stopped from replacing a package that TensorFlow needs
    why: >-
      uv reads no setting from an environment, so it could install versions that break TensorFlow, or remove CUDA.
      tfgpu stops it before that, and uv reports this as a file that it cannot remove.
    fix: >-
      Use `pip install`, or activate the environment before `uv pip install`. Give `uv run` the option `--no-sync`.
      In place of `uv sync`, run again the command that made the environment.
    signatures:
      - text: tfgpu stopped uv from replacing packages that TensorFlow was set up with

  no-avx:
    title: The CPU lacks AVX
    why: Official wheels from TensorFlow 1.6 on use AVX instructions. Some virtual machines hide them.
    fix: >-
      In a virtual machine, pass the host's CPU model through. Otherwise compile for this CPU:
      `brew reinstall tensorflow-gpu --build-from-source`.
    fix_for:
      no_homebrew: >-
        In a virtual machine, pass the host's CPU model through. Otherwise `tfgpu plan` shows what this CPU can run.
    signatures:
      - text: The TensorFlow library was compiled to use AVX instructions, but these aren't available on your machine.
        pattern: compiled to use (?:AVX|SSE|FMA)\S{0,8} instructions, but these aren
      - text: Illegal instruction (core dumped)
        pattern: Illegal instruction|SIGILL
        weak: true

  numpy-abi:
    title: NumPy does not fit this TensorFlow
    why: >-
      TensorFlow, or a package beside it, was compiled against another NumPy than the one it found, usually after pip
      upgraded NumPy.
    fix: >-
      In that environment, install the NumPy that `python -m pip check` asks for. If it asks for none, the package in
      the traceback needs a later NumPy than you have: upgrade NumPy, or install an older release of that package.
    signatures:
      - text: A module that was compiled using NumPy 1.x cannot be run in NumPy 2
        pattern: compiled using NumPy 1\.x cannot be run
        bound: numpy-2
      - text: "AttributeError: _ARRAY_API not found"
        pattern: _ARRAY_API not found
        bound: numpy-2
      - text: "ValueError: numpy.dtype size changed, may indicate binary incompatibility. Expected 96 from C header, got 88"
        pattern: 'ValueError: numpy\.dtype size changed.{0,60}Expected 96 from C header, got 88'
        bound: numpy-2
      - text: "ImportError: numpy.core.multiarray failed to import"
        pattern: numpy\._?core\._?(?:multiarray|umath|multiarray_umath) failed to import
        absent: [module compiled against API version]
        bound: numpy-2
      - text: "RuntimeError: module compiled against API version 0x10 but this version of numpy is 0xe"
        pattern: module compiled against A[PB]I version
      - text: "ValueError: numpy.ndarray size changed, may indicate binary incompatibility"
        pattern: 'ValueError: numpy\.\w{1,12} size changed'
      - text: "AttributeError: module 'numpy' has no attribute 'dtypes'"
        pattern: module 'numpy' has no attribute 'dtypes'
        bound: numpy-dtypes
        fix: Or install an older release of the package in the traceback.
      - text: "AttributeError: 'builtin_function_or_method' object has no attribute '_tf_api_names'"
        bound: numpy-2.6

  # The doctor knows every name under `removed` in ../bindings/bounds.yaml. These signatures are for the page.
  removed-name:
    title: The code uses a name that has since been removed
    why: >-
      It was written for an older release of NumPy, SciPy, setuptools, another package or Python itself. The traceback's
      last file outside that package has the line, which you can also change.
    fix: >-
      Install a release that still has the name, on a Python that has wheels of it. Given the log, the doctor says
      which, and whether your TensorFlow allows it.
    signatures:
      - text: "AttributeError: module 'numpy' has no attribute 'object'"
        bound: numpy.object
      - text: "AttributeError: module 'numpy' has no attribute 'float'"
        bound: numpy.float
      - text: "AttributeError: `np.NaN` was removed in the NumPy 2.0 release"
        pattern: was removed in the NumPy 2\.0 release|was removed from the ndarray class in NumPy 2
        bound: numpy.NaN
      - text: "ImportError: cannot import name 'imread' from 'scipy.misc'"
        bound: scipy.misc.imread
      - text: "ModuleNotFoundError: No module named 'sklearn.cross_validation'"
        bound: sklearn.cross_validation
      - text: "ModuleNotFoundError: No module named 'pkg_resources'"
        bound: pkg_resources
      - text: "ModuleNotFoundError: No module named 'distutils'"
        bound: distutils
      - text: "ModuleNotFoundError: No module named 'imp'"
        bound: imp
      - text: "AttributeError: module 'collections' has no attribute 'Mapping'"
        bound: collections.Mapping

  numpy-changed:
    title: NumPy no longer does what the code expects
    why: NumPy 1.20, 1.24 and 2 each made errors of things that older code, and older TensorFlow, relies on.
    fix: Install the NumPy of the code's time, or change the line in the traceback.
    signatures:
      - text: "NotImplementedError: Cannot convert a symbolic Tensor (lstm/strided_slice:0) to a numpy array."
        pattern: Cannot convert a symbolic Tensor \S{1,200} to a numpy array
        needs: ['_constant_if_small|in _wrapreduction|strided_slice:0\) to a numpy']
        bound: numpy-1.20
      - text: "ValueError: Unable to avoid copy while creating an array as requested."
        pattern: Unable to avoid copy while creating an array
        bound: numpy-2
      - text: "AttributeError: 'numpy.ndarray' object has no attribute 'ptp'"
        pattern: "'numpy\\.ndarray' object has no attribute '(?:ptp|itemset|newbyteorder)'"
        bound: numpy-2
      - text: "OverflowError: Python integer 256 out of bounds for uint8"
        pattern: 'OverflowError: Python integer \S{1,24} out of bounds for u?int\d'
        bound: numpy-2
        fix: Or convert the array to a wider type first.
      - text: "ValueError: setting an array element with a sequence. The requested array has an inhomogeneous shape"
        pattern: The requested array has an inhomogeneous shape
        weak: true
        bound: numpy-ragged
        fix: Or pass `dtype=object`. If the rows should all be of one length, the fault is in the data.

  h5py-version:
    title: The code was written for h5py 2
    why: Keras up to 2.3, and TensorFlow up to 2.4, cannot read their own model files with h5py 3.
    fix: Install h5py 2, or a later TensorFlow.
    signatures:
      - text: "AttributeError: 'str' object has no attribute 'decode', while Keras loads a model"
        pattern: "'str' object has no attribute 'decode'"
        needs: ['hdf5_format\.py|from_hdf5_group|keras.engine.(?:saving|topology)\.py|model_config\.decode|\.attrs\[']
        bound: h5py-3
      - text: "AttributeError: 'Dataset' object has no attribute 'value'"
        bound: h5py-3
        fix: Or write `dataset[()]` in place of `dataset.value`.

  protobuf-version:
    title: protobuf does not fit this TensorFlow, or a package beside it
    why: >-
      Code that protoc has generated needs a protobuf of about its own age. Old code fails on a new protobuf. A new
      package fails on the old protobuf that an old TensorFlow holds on to.
    fix: >-
      Install a release of the package in the traceback that is as old as your TensorFlow, and the protobuf that
      `python -m pip check` asks for. Generate your own `_pb2.py` files again.
    signatures:
      - text: "TypeError: Descriptors cannot not be created directly."
        pattern: Descriptors cannot (?:not )?be created directly|generated code is out of date and must be regenerated
        bound: protobuf-4
        fix: Or upgrade the package that has the `_pb2.py` file in the traceback, or generate that file again.
      - text: "TypeError: Descriptors cannot be created directly."
      - text: "AttributeError: 'MessageFactory' object has no attribute 'GetPrototype'"
        pattern: "'(?:MessageFactory|SymbolDatabase)' object has no attribute 'GetPrototype'"
        bound: protobuf-6
      - text: "ImportError: cannot import name 'builder' from 'google.protobuf.internal'"
        pattern: cannot import name 'builder' from 'google\.protobuf
        bound: protobuf-builder
        fix: &older-package Or install an older release of the package that has the `_pb2.py` file in the traceback.
      - text: "ImportError: cannot import name 'runtime_version' from 'google.protobuf'"
        pattern: cannot import name 'runtime_version' from 'google\.protobuf
        bound: protobuf-runtime-version
        fix: *older-package
      - text: "ImportError: cannot import name '_message' from 'google.protobuf.pyext'"
        pattern: cannot import name '\w{1,40}' from 'google\.protobuf
      - text: "VersionError: Detected incompatible Protobuf Gencode/Runtime versions"
        pattern: Detected (?:mismatched|incompatible) Protobuf Gencode/Runtime

  keras-version:
    title: The code was written for another Keras
    why: From 2.16 on, TensorFlow brings Keras 3. Much code and many saved models need Keras 2.
    fix: >-
      Use TensorFlow 2.15, the last with Keras 2. Or install the `tf-keras` of your TensorFlow's release and set
      `TF_USE_LEGACY_KERAS=1`, which changes `tf.keras` but not `import keras`.
    fix_for:
      setup: >-
        Run `tfgpu setup --tensorflow 2.15 --nearest` in your project. That is the last release with Keras 2. If the card
        needs a later one, Keras 2 is kept beside it.
    signatures:
      - text: "ModuleNotFoundError: No module named 'keras.engine'"
        pattern: "No module named '(?:tensorflow\\.)?keras\\.(?:engine|wrappers|layers\\.(?:core|convolutional|pooling)|\
          utils\\.(?:np|generic|data|layer|conv|vis)_utils)\\b|cannot import name '(?:np|generic|conv)_utils' from 'keras\\.utils"
        fix: >-
          Keras 2.13 moved its inner modules, and some had gone before. Use the TensorFlow of the code's time, and 2.12
          at the latest: `tfgpu setup --tensorflow 2.12 --nearest` in your project.
      - text: "ValueError: A KerasTensor cannot be used as input to a TensorFlow function."
        pattern: A KerasTensor cannot be used as input|A KerasTensor is symbolic
      - text: Your currently installed version of Keras is Keras 3, but this is not yet supported
        pattern: version of Keras is Keras 3|not (?:supported|available) (?:in|with|by) Keras 3|Keras 3 only supports
      - text: "ValueError: The `save_format` argument is deprecated in Keras 3."
        pattern: 'ValueError: The .save_format. argument is deprecated in Keras 3'
      - text: "AttributeError: module 'keras._tf_keras.keras.layers' has no attribute 'experimental'"
        pattern: "keras\\._tf_keras[\\w.]{0,40}' has no attribute|cannot import name '\\w{1,60}' from 'keras\\._tf_keras"
      - text: "AttributeError: module 'keras.backend' has no attribute 'mean'"
        pattern: "module 'keras\\.(?:api\\.|src\\.)?backend' has no attribute '(?:abs|cast|clip|concatenate|constant|dot|eval|\
          exp|expand_dims|flatten|function|get_value|gradients|int_shape|learning_phase|log|max|maximum|mean|ndim|pow|\
          random_normal|reshape|round|set_value|shape|sqrt|square|sum|variable|zeros)'"
      - text: "ImportError: cannot import name 'ImageDataGenerator' from 'keras.preprocessing.image'"
        pattern: "name 'ImageDataGenerator' from 'keras\\.|No module named 'keras\\.preprocessing\\.text'"
      - text: "ModuleNotFoundError: No module named 'tf_keras'"
        fix: >-
          Install the `tf-keras` with the number of your TensorFlow, as in `python -m pip install "tf-keras==2.16.*"`.
      - text: "ModuleNotFoundError: No module named 'keras.src.engine'"
        pattern: "No module named '(?:keras\\.src\\.engine|tensorflow\\.keras\\.layers\\.experimental)'"
      - text: "AttributeError: module 'tensorflow' has no attribute 'estimator'"
        pattern: module 'tensorflow' has no attribute 'estimator'
        fix: >-
          Estimators ended with TensorFlow 2.15, and `tf-keras` does not bring them back. Use that release:
          `tfgpu setup --tensorflow 2.15` in your project.
      - text: "ValueError: Argument(s) not recognized: {'lr': 0.001}"
        pattern: "Argument\\(s\\) not recognized: \\{'lr'"
        fix: >-
          Write `learning_rate` in place of `lr`. To run the code unedited, use TensorFlow 2.10, since later releases of
          Keras 2 ignore `lr` with a warning: `tfgpu setup --tensorflow 2.10` in your project.
      - text: "AttributeError: 'Sequential' object has no attribute 'fit_generator'"
        pattern: "object has no attribute '(?:fit|predict|evaluate)_generator'|'reset_states'\\. Did you mean: 'reset_state'"
      - text: "AttributeError: 'Adam' object has no attribute 'minimize'"
        pattern: "'(?:Adam|AdamW|SGD|RMSprop|Adagrad|Nadam)' object has no attribute '(?:minimize|lr)'"
      - text: "AttributeError: 'KerasTensor' object has no attribute 'get_shape'"
      - text: "AttributeError: 'tuple' object has no attribute 'as_list'"
        weak: true
      - text: "TypeError: Trainer.fit() got an unexpected keyword argument 'workers'"
        pattern: "Trainer\\.\\w{1,10}\\(\\) got an unexpected keyword argument '(?:workers|use_multiprocessing|max_queue_size)'|\
          ModelCheckpoint\\.__init__\\(\\) got an unexpected keyword argument 'period'"
      - text: "ValueError: The filename must end in `.weights.h5`."
        pattern: must end in .\.(?:weights\.h5|keras)|Invalid filepath extension for saving
      - text: "ValueError: `name` must be passed as a keyword argument. Received: add_weight('kernel', ...)"
        pattern: "keyword argument\\. Received: add_weight|add_weight\\(\\) got multiple values for argument 'shape'"
      - text: "ValueError: Argument `name` must be a string and cannot contain character `/`."
        pattern: must be a string and cannot contain character
      - text: "ValueError: Only input tensors may be passed as positional arguments."
        pattern: Only input tensors may be passed as positional arguments
      - text: "ValueError: Invalid value for argument `reduction`. Received: reduction=auto"
        pattern: "Received: reduction=auto"
      - text: "Only instances of `keras.Layer` can be added to a Sequential model. Received: <tensorflow_hub"
        pattern: 'can be added to a Sequential model\. Received: <(?:tensorflow_hub|tf_keras)'
      - text: "Unrecognized keyword arguments passed to DepthwiseConv2D: {'groups': 1}"
        pattern: "arguments passed to \\w{1,30}: \\{'(?:groups|time_major|batch_input_shape)'"
      - text: "Unrecognized keyword arguments: ['batch_shape']"
        fix: >-
          This model was saved by Keras 3 and is being read by Keras 2. Load it with TensorFlow 2.16 or later, and
          without `TF_USE_LEGACY_KERAS=1`.
      - text: "ImportError: cannot import name 'get_keras_mask' from 'keras.src.backend'"
        pattern: cannot import name '\w{1,60}' from 'keras\.src
        fix: >-
          A package uses a private part of Keras that has moved. Upgrade that package, or install the Keras that it
          was released with: `keras<3.16` for keras-hub 0.32.

  tensorflow-1-code:
    title: The code was written for TensorFlow 1
    why: TensorFlow 2 moved sessions and placeholders to `tf.compat.v1`, and has no `contrib`.
    fix: >-
      Run it unedited on TensorFlow 1.15, which `tfgpu setup --tensorflow 1.15` installs for cards up to the RTX 40
      series and the H100. Or write `import tensorflow.compat.v1 as tf` and call `tf.disable_v2_behavior()`, which does
      not bring `contrib` back.
    signatures:
      - text: "AttributeError: module 'tensorflow' has no attribute 'Session'"
        pattern: "module 'tensorflow' has no attribute '(?:Session|InteractiveSession|placeholder|contrib|ConfigProto|\
          GraphDef|get_default_graph|reset_default_graph|set_random_seed|variable_scope|get_variable|gfile|app|flags)'"
      - text: "ModuleNotFoundError: No module named 'tensorflow.contrib'"
        pattern: No module named 'tensorflow\.contrib

  symbolic-len:
    title: The code takes the length of a tensor in a graph
    why: >-
      Code for early TensorFlow 1 tells a list of tensors from a single one by `hasattr(x, "__len__")`. In 1.15 and later
      a tensor has that method too, and in a graph it raises.
    fix: >-
      At the line in the traceback, ask `isinstance(x, list)` instead. If the code does want the first dimension, use
      `tf.shape(x)[0]`.
    signatures:
      - text: "TypeError: len is not well defined for symbolic Tensors."
        pattern: len is not well defined for (?:a )?symbolic Tensor

  custom-op:
    title: A compiled operation was built for another TensorFlow
    why: >-
      A library of custom operations loads only into the release that it was compiled against, and only if it was
      compiled with the same C++ ABI and linked to that release's framework library.
    fix: >-
      Compile it again in this environment, with the flags that `tf.sysconfig.get_compile_flags()` and
      `tf.sysconfig.get_link_flags()` print, and the link flags last. Before TensorFlow 2.9 they have
      `-D_GLIBCXX_USE_CXX11_ABI=0`. Take any other value of that macro out of the build script.
    # TensorFlow's own libraries fail in this way when two of its packages have been mixed.
    absent: ['-packages/tensorflow(?:_core)?/\S{1,200}\.so\S{0,4} undefined symbol']
    signatures:
      - text: "NotFoundError: site-packages/tensorflow_text/python/ops/_tokenizer.so: undefined symbol: _ZN4absl12lts_20230125"
        pattern: 'Error: \S{0,300}-packages/tensorflow_(?:text|addons|io|decision_forests)/\S{1,200}\.so: undefined symbol'
        fix: >-
          Each release of that package is compiled against one series of TensorFlow. Install the one for yours. For
          tensorflow-text it has the same number, as in `python -m pip install "tensorflow-text==2.15.*"`.
      - text: "NotFoundError: ops.so: undefined symbol: _ZN10tensorflow12OpDefBuilder5InputENSt7__cxx1112basic_string"
        pattern: 'Error: \S{1,300}\.so: undefined symbol: _Z\w{1,6}(?:tensorflow|tsl|absl)'
      - text: "NotFoundError: libtensorflow_framework.so.1: cannot open shared object file"
        pattern: 'NotFoundError: libtensorflow_framework\.so\S{0,4} cannot open'

  static-tls:
    title: A library was loaded too late to get its thread-local storage
    why: >-
      glibc keeps little static TLS space for libraries that are loaded after a program has started, and TensorFlow has
      used it up. It is common with libgomp on a Jetson.
    fix: >-
      Name the library of the message in `LD_PRELOAD` before Python starts, or import its package ahead of TensorFlow.
    signatures:
      - text: "ImportError: /usr/lib/aarch64-linux-gnu/libgomp.so.1: cannot allocate memory in static TLS block"
        pattern: cannot allocate memory in static TLS block
      - text: "ImportError: dlopen: cannot load any more object with static TLS"
        pattern: cannot load any more object with static TLS

  nvidia-wheel-conflict:
    title: Two packages want different NVIDIA libraries
    why: TensorFlow and PyTorch each pin NVIDIA's Python packages, and the one installed last replaces the other's.
    fix: >-
      Give each an environment of its own. If they must share one, install both in one command, so that the installer
      finds releases that agree.
    signatures:
      - text: "libtorch_cuda.so: undefined symbol: ncclCommRegister"
        pattern: 'undefined symbol: nccl[A-Z]|libtorch\w{0,20}\.so: undefined symbol: cu'
      - text: torch 2.4.0 requires nvidia-nccl-cu12==2.20.5, but you have nvidia-nccl-cu12 2.16.5 which is incompatible.
        pattern: but you have nvidia-[\w-]{1,30}-cu\d\d
        weak: true

  cpu-only-build:
    title: This TensorFlow was built without CUDA
    why: It is `tensorflow-cpu`, or a package for macOS, for Arm, or for Windows from 2.11 on. No driver or CUDA helps.
    fix: Use x86_64 Linux or WSL2. {stack}
    fix_for:
      windows: >-
        Install WSL2 with `wsl --install`, and use tfgpu inside it. Or stay with TensorFlow 2.10, which
        needs Python 3.7 to 3.10, CUDA 11.2 and cuDNN 8.1.
    absent:
      - &gpu-found 'Creat(?:ed|ing) (?:TensorFlow )?device \(?/|physical_device:GPU:\d|(?i:GPUs available\W{1,3}[1-9])'
    signatures:
      - text: "built with CUDA: False"
        pattern: '(?i:(?:built.with.(?:cuda|gpu)(?:.support)?|cuda.buil[dt])\W{1,8}(?:false|no)\b)'
      - text: TensorFlow GPU support is not available on native Windows for TensorFlow >= 2.11.
        pattern: GPU support is not available on native Windows
      - text: "Num GPUs Available: 0, on Windows with TensorFlow 2.11 or later"
        pattern: '(?i:gpus?(?: available)?\W{1,3}(?:\[\]|false)|gpus available\W{1,3}0)| \[\]'
        needs: [*windows, '(?i:\b(?:tensorflow|tf|version)[\W_]{0,6}2\.(?:1[1-9]|[2-9]\d))']
        absent: [*linux]
        weak: true

  macos-library-path:
    title: macOS cannot find a CUDA library
    why: >-
      The binary relies on `DYLD_LIBRARY_PATH`, which System Integrity Protection removes. A binary can record the
      libraries' folder instead, as tfgpu's do.
    fix: Run `brew reinstall tensorflow-gpu` and use that copy. Leave the protection on.
    fix_for:
      no_homebrew: >-
        Record the folder in the binary that the message names: `install_name_tool -add_rpath /usr/local/cuda/lib FILE`.
    explains: [library-not-found]
    signatures:
      - text: "Library not loaded: @rpath/libcudart.8.0.dylib"
        pattern: "Library not loaded: '?(?:@rpath|/usr/local/cuda/lib)/lib(?:cu|nccl|nv)"
      - text: Couldn't open CUDA library libcuda.1.dylib
        pattern: Couldn't open CUDA library libcu[\w.]{1,20}dylib

  host-compiler-unsupported:
    title: nvcc refuses the host compiler
    why: Each CUDA release accepts GCC and Apple's clang only up to a certain version.
    fix: >-
      On Linux, name an older GCC: `HOMEBREW_TFGPU_HOST_COMPILER=/path/to/gcc brew reinstall tensorflow-gpu
      --build-from-source`. On macOS, choose older tools with `xcode-select --switch`: Command Line Tools 8.2 for
      CUDA 8.0, Xcode 7.2 for CUDA 7.5.
    fix_for:
      no_homebrew: >-
        On Linux, name an older GCC in `GCC_HOST_COMPILER_PATH`, or with nvcc's `-ccbin`. On macOS, choose older tools
        with `xcode-select --switch`. `tfgpu plan` shows whether your card needs a compile at all.
    signatures:
      - text: "nvcc fatal : The version ('80100') of the host compiler ('Apple clang') is not supported"
        pattern: of the host compiler \(.{1,30}\) is not supported
      - text: "#error -- unsupported GNU version! gcc versions later than 8 are not supported!"
        pattern: unsupported (?:GNU|clang) version

  build-out-of-memory:
    title: The build ran out of memory
    why: >-
      Each of Bazel's jobs can take 4 GB or more, and the kernel killed one. The formulae allow one job for each 4 GB of
      the machine's memory, however much of it is in use. Bazel by itself starts one on every core.
    fix: >-
      Run the same command again with fewer jobs, as in
      `HOMEBREW_TFGPU_JOBS=1 brew reinstall tensorflow-gpu --build-from-source`. What was compiled is kept.
    fix_for: {no_homebrew: 'Allow one job for each 4 GB of free memory, as in `bazel build --jobs=2`.'}
    signatures:
      - text: "gcc: fatal error: Killed signal terminated program cc1plus"
        pattern: Killed signal terminated program
      - text: "gcc: internal compiler error: Killed (program cc1plus)"
        pattern: Killed \(program \w{1,12}\)
      - text: "cc1plus: out of memory allocating 65536 bytes"
        pattern: "cc1(?:plus)?: out of memory"
      - text: "virtual memory exhausted: Cannot allocate memory"
        pattern: virtual memory exhausted
      - text: "nvcc error : 'cicc' died due to signal 9 (Kill signal)"
        pattern: died due to signal 9
      - text: "clang: error: unable to execute command: Killed"
        pattern: "unable to execute command: Killed|ld terminated with signal 9"
      - text: java.lang.OutOfMemoryError
        needs: ['[Bb]azel']
      - text: "Server terminated abruptly (error code: 14"
        weak: true

  cuda-unsupported-card:
    title: This CUDA cannot compile for the card
    why: The compiler is older than the card, or has dropped it.
    fix: Let tfgpu choose CUDA. Leave out `--with-cuda` in `brew reinstall tensorflow-gpu --build-from-source`.
    signatures:
      - text: "nvcc fatal : Unsupported gpu architecture 'compute_86'"
        pattern: Unsupported gpu architecture 'compute_(?![23]\d')
      - text: "unsupported CUDA gpu architecture: sm_120"
        pattern: unsupported CUDA gpu architecture

  container-toolkit-missing:
    title: The container runtime cannot pass a GPU through
    why: Docker and Podman need NVIDIA's Container Toolkit on the host, besides the driver.
    fix: >-
      On the host, install `nvidia-container-toolkit` (https://github.com/NVIDIA/nvidia-container-toolkit). As root, run
      `nvidia-ctk runtime configure --runtime=docker` and restart Docker, or for Podman
      `nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml`.
    signatures:
      - text: 'docker: Error response from daemon: could not select device driver "" with capabilities: [[gpu]].'
        pattern: could not select device driver \S{1,12} with capabilities
      - text: "unknown or invalid runtime name: nvidia"
      - text: unresolvable CDI devices nvidia.com/gpu=all
        pattern: unresolvable CDI devices nvidia

  container-without-gpu:
    title: The container was started without the GPU
    why: NVIDIA's images look for the host's driver as they start. A container gets it only if it is given a card.
    fix: >-
      Start it with `docker run --gpus all`, which has replaced `nvidia-docker run`. Podman takes
      `--device nvidia.com/gpu=all`, and Apptainer `--nv`. If you did, check that `nvidia-smi` works on the host.
    explains: [driver-library-missing, driver-not-loaded]
    survived: true
    signatures:
      - text: "WARNING: The NVIDIA Driver was not detected. GPU functionality will not be available."
        pattern: The NVIDIA Driver was not detected

  container-lost-gpu:
    title: A running container has lost its access to the card
    why: When systemd reloads on the host, it can take the card's device files away from containers that are running.
    fix: >-
      Restart the container. To prevent it, also name the device files when you start it, as in
      `--device /dev/nvidia0 --device /dev/nvidiactl --device /dev/nvidia-uvm`.
    signatures:
      - text: "Failed to initialize NVML: Unknown Error, in a container"
        pattern: "Failed to initialize NVML: Unknown Error"
        needs: [*container]

  driver-hung:
    title: The driver does not answer
    why: The driver is stuck, or the card has dropped off the bus.
    fix: Reboot. If it happens again, `sudo dmesg | grep NVRM` has the driver's own account.
    fix_for: {windows: Restart Windows.}
    explains: [driver-not-loaded]
    signatures:
      - text: GPU has fallen off the bus
      - text: GPU is lost. Reboot the system to recover this GPU

  driver-mismatch:
    title: The loaded driver and its libraries differ
    why: The driver was upgraded, often unattended, and the old kernel module is still loaded.
    fix: >-
      Reboot: `sudo reboot`. If that does not help, two drivers are installed; remove one with the installer or
      package manager that brought it.
    fix_for:
      windows: &windows-driver Install NVIDIA's newest Windows driver for this card and restart.
      container: >-
        If `nvidia-smi` fails on the host too, restart the host. Otherwise the image has a driver's libraries of its own:
        remove its `nvidia-driver`, `libnvidia-compute` or `cuda-compat` package. The host supplies them.
    explains: [driver-not-loaded, driver-too-old]
    survived: true
    signatures:
      - text: "Failed to initialize NVML: Driver/library version mismatch"
        pattern: Driver/library version mismatch
      - text: kernel version 384.130.0 does not match DSO version 375.66.0
        pattern: does not match DSO version
      - text: "failed call to cuInit: CUDA_ERROR_SYSTEM_DRIVER_MISMATCH"
        pattern: CUDA_ERROR_SYSTEM_DRIVER_MISMATCH|unsupported display driver / cuda driver combination
      - text: "CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE: forward compatibility was attempted on non supported HW"
        pattern: CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE|forward compatibility was attempted
      - text: "NVRM: API mismatch"
      - text: NVIDIA's libcuda.so.1 does not match the driver that is loaded

  library-shadowed:
    title: Another library is loaded in place of the right one
    why: >-
      A toolkit's `stubs` folder holds a `libcuda` that only pretends to be the driver, and a preloaded file comes
      before every other library. Another CUDA or cuDNN on `LD_LIBRARY_PATH` does no harm to a TensorFlow that tfgpu
      installed, which loads its own first, but it does to any other.
    fix: >-
      Take that folder out of `LD_LIBRARY_PATH`, or that file out of `LD_PRELOAD`, also in your shell's profile. Keep
      the folder of the real driver, if you have named it there. If `/etc/ld.so.conf.d` or `/etc/ld.so.preload` names
      the wrong one, remove it there and run `sudo ldconfig`.
    fix_for:
      container: >-
        Take the folder out of the image's `ENV LD_LIBRARY_PATH` and `/etc/ld.so.conf.d`, and run `ldconfig`. Start the
        container with `--gpus all`, which brings the real driver.
    explains: [driver-not-loaded]
    signatures:
      - text: "failed call to cuInit: CUDA_ERROR_STUB_LIBRARY: CUDA driver is a stub library"
        pattern: CUDA_ERROR_STUB_LIBRARY|CUDA driver is a stub library
      - text: "failed call to cuInit: UNKNOWN ERROR (34)"
      - text: /usr/local/cuda/lib64/stubs/libcuda.so.1 is a CUDA toolkit's stub and hides the driver
        pattern: stub and hides the driver
      - text: "undefined symbol: __nvJitLinkAddData_12_1, version libnvJitLink.so.12"
        pattern: 'undefined symbol: \S{1,200} version lib(?:cu|nv)'

  gpu-hidden:
    title: The cards are hidden from CUDA
    why: >-
      `CUDA_VISIBLE_DEVICES` is empty, is -1, or names a card that is not there; the first card is 0. A container or a
      cluster's job sees only the cards that it was given.
    fix: >-
      Remove `CUDA_VISIBLE_DEVICES` from the environment, and look for code that sets it. On a cluster, ask the
      scheduler for a GPU.
    survived: true
    fix_for:
      container: >-
        Start the container with `--gpus all`, and remove `CUDA_VISIBLE_DEVICES` from its environment. Inside it, the
        cards are numbered from 0.
    signatures:
      - text: CUDA_VISIBLE_DEVICES is set to an empty string - this hides all GPUs from CUDA
        pattern: CUDA_VISIBLE_DEVICES is set to (?:an empty string|-1)
      - text: "failed call to cuInit: CUDA_ERROR_NO_DEVICE, while the driver works"
        pattern: &no-device CUDA_ERROR_NO_DEVICE|no CUDA-capable device is detected|cuInit.{0,20}UNKNOWN ERROR \(100\)
        needs:
          - &driver-works "kernel version seems to match DSO|kernel reported version is: \\d|NVRM version: NVIDIA|\
            NVIDIA-SMI \\d{3}\\.|GPU \\d{1,2}: .{1,60}\\(UUID|Found device \\d{1,2} with properties|\
            Creat(?:ed|ing) (?:TensorFlow )?device \\(?/|physical_device:GPU:\\d|\\(\\d\\): .{1,60}, Compute Capability"
        weak: true

  cuda-after-fork:
    title: The process was forked after CUDA had started
    why: A child that `fork` makes cannot use its parent's CUDA, nor start its own.
    fix: >-
      Call `multiprocessing.set_start_method("spawn")` first, or load TensorFlow only in the child. With Keras, leave
      `use_multiprocessing` off; with Gunicorn, `--preload`.
    signatures:
      - text: "Failed setting context: CUDA_ERROR_NOT_INITIALIZED: initialization error"
        pattern: CUDA_ERROR_NOT_INITIALIZED
        absent: ['cuInit.{0,60}NOT_INITIALIZED']
      - text: Cannot re-initialize CUDA in forked subprocess.
        pattern: re-initialize CUDA in forked
      - text: "cudaGetDevice() failed. Status: initialization error, in a worker process"
        pattern: 'Status: initialization error'
        needs: ['multiprocessing|ForkPoolWorker|Process-\d|gunicorn']

  driver-stale-after-suspend:
    title: The driver is loaded, but CUDA cannot start
    why: CUDA also needs the module `nvidia_uvm`. It often does not survive a suspend, while `nvidia-smi` goes on working.
    fix: >-
      End the programs that use CUDA, then run `sudo modprobe -r nvidia_uvm && sudo modprobe nvidia_uvm`, or reboot.
      To prevent it: `sudo systemctl enable nvidia-suspend nvidia-resume`.
    fix_for: {windows: Restart Windows.}
    needs: [*driver-works]
    signatures:
      - text: "failed call to cuInit: CUDA_ERROR_UNKNOWN: unknown error, while the driver works"
        pattern: &unknown-error cuInit.{0,60}(?:CUDA_ERROR_UNKNOWN|UNKNOWN ERROR \(999\))|CUDA unknown error
        weak: true
      - text: "could not insert 'nvidia_uvm', while the driver works"
        pattern: could not insert 'nvidia\w{0,8}uvm|Module nvidia[\w-]{0,8}uvm not found
        fix: The module does not fit the loaded driver. Reinstall your distribution's NVIDIA driver and reboot.

  wsl-libcuda-link:
    title: cuDNN cannot find the driver's library under its short name
    why: The driver works, but cuDNN 8 asks for `libcuda.so`. Under WSL2, and in some containers, only `libcuda.so.1` is found.
    fix: >-
      If Homebrew installed this TensorFlow, run `brew upgrade`. Otherwise, under WSL2, run
      `export LD_LIBRARY_PATH=/usr/lib/wsl/lib:$LD_LIBRARY_PATH` first; in a container, link the short name to the long.
    fix_for:
      no_homebrew: >-
        Under WSL2, run `export LD_LIBRARY_PATH=/usr/lib/wsl/lib:$LD_LIBRARY_PATH` first. In a container, link the short
        name to the long.
    explains: [driver-library-missing, driver-not-loaded, library-not-found]
    signatures:
      - text: "Could not load library libcudnn_cnn_infer.so.8. Error: libcuda.so: cannot open shared object file"
        pattern: 'libcudnn\S{1,40} Error: libcuda\.so: cannot open'

  driver-library-missing:
    title: The driver is loaded, but its CUDA library is not found
    why: >-
      `libcuda.so.1` comes with the driver, in a package of its own on some distributions. A container has it only when
      started with GPU access.
    fix: >-
      Install the driver's compute package, such as Debian's `libcuda1`, or name the library's folder in
      `LD_LIBRARY_PATH`.
    fix_for:
      windows: *windows-driver
      container: >-
        Start the container with `--gpus all -e NVIDIA_DRIVER_CAPABILITIES=compute,utility`. Without `compute` it gets
        `nvidia-smi` but no `libcuda.so.1`. Do not install a driver in the image.
    explains: [driver-not-loaded]
    survived: true
    signatures:
      - text: "Could not load dynamic library 'libcuda.so.1', while the driver works"
        pattern: &no-libcuda "(?:not load dynamic|not dlopen|open CUDA) library '?(?:libcuda\\.so|nvcuda)|\
          libcuda\\.so(?:\\.1)?: cannot open shared object|UNKNOWN ERROR \\(303\\)|cuInit: CUresult\\(-1\\)"
        needs: [*driver-works]
        absent: [*gpu-found]
      - text: This machine has a card, but the driver's libcuda.so.1 cannot be loaded
      # Docker refuses to start such a container unless the host's driver works.
      - text: "Could not load dynamic library 'libcuda.so.1', after docker run --gpus all"
        pattern: *no-libcuda
        needs: ['docker run.{0,200}--gpus']
        absent: [*gpu-found, kernel driver does not appear]

  driver-not-loaded:
    title: The NVIDIA driver is not loaded
    why: >-
      It is not installed, was not rebuilt for a new kernel, is blocked by Secure Boot, no longer supports the card,
      or nouveau holds the card. A container sees it only when started with GPU access.
    fix: >-
      Try `sudo modprobe nvidia_uvm`. If that fails, install your distribution's NVIDIA driver for this card and
      reboot. Under WSL2, install the Windows driver only.
    fix_for:
      windows: *windows-driver
      container: &give-gpu >-
        Check that `nvidia-smi` works on the host, and do not install a driver in the image. Give the container the card:
        `--gpus all` for Docker, `--device nvidia.com/gpu=all` for Podman, `--nv` for Apptainer, or a limit of
        `nvidia.com/gpu` in Kubernetes.
    absent: [*driver-works, *gpu-found]
    survived: true
    signatures:
      - text: "modprobe: ERROR: could not insert 'nvidia': Key was rejected by service"
        pattern: "nvidia\\S{0,20} (?:Key was rejected|Required key not available)|unsigned module (?:is rejected|loading is)"
        fix: &sign >-
          Secure Boot loads only a signed module. Install your distribution's signed NVIDIA driver, or enrol the key that
          signs yours with `sudo mokutil --import KEY` and confirm it at the next boot. Or turn Secure Boot off.
      - text: SecureBoot enabled
        needs: ["couldn't communicate with the NVIDIA driver|could not insert 'nvidia"]
        absent: ['Module nvidia[\w-]{0,20} not found']
        fix: *sign
      - text: NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.
        pattern: couldn't communicate with the NVIDIA driver
      - text: kernel driver does not appear to be running on this host
      - text: "Could not load dynamic library 'libcuda.so.1'"
        pattern: *no-libcuda
      - text: Couldn't open CUDA library libcuda.so
      - text: "ImportError: libcuda.so.1: cannot open shared object file: No such file or directory"
        pattern: 'libcuda\.so(?:\.1)?: cannot open shared object'
      - text: "failed call to cuInit: UNKNOWN ERROR (303)"
      - text: "modprobe: ERROR: could not insert 'nvidia_uvm'"
        pattern: could not insert 'nvidia|Module nvidia[\w-]{0,20} not found
      - text: "no NVIDIA GPU device is present: /dev/nvidia0 does not exist"
      - text: "Failed to initialize NVML: Driver Not Loaded"
      - text: "nvidia-container-cli: initialization error: nvml error: driver not loaded"
        pattern: "nvml error: driver not loaded|nvidia-container-cli.{0,80}libnvidia-ml\\.so\\.1: cannot open"
        fix: Install NVIDIA's driver on the host, and restart it. `tfgpu doctor` on the host says what is missing.

  macos-driver-missing:
    title: NVIDIA's CUDA driver for macOS is not installed
    why: The display driver that comes with macOS has no CUDA. NVIDIA's own exists for macOS up to 10.13 only.
    fix: Run `tfgpu plan`, which says whether this Mac can run CUDA, then install NVIDIA's CUDA driver.

  no-gpu:
    title: No NVIDIA card was found
    why: Neither the driver nor the PCI bus shows one. Under WSL2 a card appears only through the Windows driver.
    fix: >-
      Check with `lspci -nn | grep 10de`, and that the firmware has not switched the card off. Under WSL2, install
      NVIDIA's Windows driver. A cluster's login node usually has no card: ask the scheduler for a node with one.
    fix_for: {container: *give-gpu}

  gpu-permission:
    title: This user may not open the card
    why: The files `/dev/nvidia*` belong to a group that the user is not in.
    fix: Join the group that `ls -l /dev/nvidiactl` shows, as in `sudo usermod -aG video "$USER"`, and log in again.
    fix_for: {container: 'Start the container with `--group-add` and the number of the group that `ls -ln /dev/nvidiactl` shows.'}
    signatures:
      - text: "Failed to initialize NVML: Insufficient Permissions"

  damaged-install:
    title: The installed keg is damaged
    why: The keg's record of what it was installed for cannot be read.
    fix: >-
      Run `brew reinstall tensorflow-gpu --with-cc=auto`. If the keg is for another machine, name its card in place of
      `auto`, as in `--with-cc=8.6`.

  environment-without-stack:
    title: This Python environment lacks what TensorFlow needs for the GPU
    why: tfgpu did not make it, and TensorFlow runs on the CPU without a word when one CUDA library is missing.
    fix: >-
      Add the stack for this machine: `tfgpu export tfgpu-stack`, then `uv add ./tfgpu-stack` (or
      `pip install ./tfgpu-stack`). Or run `tfgpu setup` in your project, which makes a new environment.

  environment-changed:
    title: This Python environment no longer holds a stack that works here
    why: A package was replaced or removed, or the machine is not the one that the stack was chosen for.
    fix: Run the command that is given above. `tfgpu verify` then shows whether it helped.

  machine-not-served:
    title: This installation of TensorFlow is not for this card or driver
    why: >-
      tfgpu chose it for another machine, or the card or the driver has changed since. It could give wrong values with
      no error, so `import tensorflow` stops.
    fix: >-
      Run the command that the error gives. If only one of several cards is not served, you can instead leave it out of
      `CUDA_VISIBLE_DEVICES`. To run on the CPU, set that variable to -1.
    signatures:
      - text: "StackError: TensorFlow 2.3.4 (CUDA 10.1, cuDNN 7.6) does not serve this machine: it is not for the A100"
        pattern: 'does not serve this machine: it '

  wrong-values:
    title: The card's values differ from the CPU's
    why: >-
      A TensorFlow that tfgpu has altered compares them at its first use on each card and driver, and stops the import
      if they differ. No result of it on this card can be trusted.
    fix: >-
      Run `tfgpu verify` in that environment, which names the next stack that could work. Please report the card, with
      the output of `tfgpu verify --json`.
    signatures:
      - text: "StackError: TensorFlow 2.2.3 (adapted wheel) does not compute correctly on the GeForce GTX 680"
        pattern: does not compute correctly on the

  import-stopped:
    title: TensorFlow would not have used the card
    why: >-
      A package or a library of the installation has been replaced or removed, or the driver is not in order. On a machine
      with a card, tfgpu then stops `import tensorflow`, which would otherwise go on with the CPU.
    fix: >-
      Do what the error says. `tfgpu doctor` examines the active environment and the driver. To run on the CPU, set
      `CUDA_VISIBLE_DEVICES=-1`; to go on regardless, set `TFGPU_SKIP_CHECKS=1`.
    signatures:
      - text: "tfgpu_stack.startup.StackError: tensorflow-cpu 2.22.0 is a build without CUDA"
        pattern: 'tfgpu_stack\.\w{1,20}\.StackError'
        weak: true

  no-virtual-memory:
    title: This release needs a feature that the virtual GPU lacks
    why: TensorFlow 2.22 takes its memory through CUDA's virtual memory management, which a share of a card may not offer.
    fix: Ask for a whole card, or use another release. {stack}
    virtual: vgpu
    signatures:
      - text: Device 0 does not support CUDA Virtual Memory Management (VMM).
        pattern: (?i:not support (?:CUDA )?virtual memory management)|VMM is required

  card-changed:
    title: TensorFlow was installed for another card
    why: The release, CUDA and cuDNN were chosen for a compute capability that this machine does not have.
    fix: "{stack}"

  driver-too-old:
    title: The driver is too old for this CUDA
    why: Each CUDA and cuDNN release needs a driver of a certain age or newer.
    fix: Upgrade the driver, or install what this one can run. {stack}
    fix_for:
      windows: *windows-driver
      node: Upgrade NVIDIA's driver.
      container: Upgrade the driver on the host, or put into the image what that driver can run. {stack}
    explains: [ptx-jit-failed]
    signatures:
      - text: CUDA driver version is insufficient for CUDA runtime version
        pattern: driver version is insufficient|cudaErrorInsufficientDriver|CUDA_ERROR_INSUFFICIENT_DRIVER
      - text: "CUDA_ERROR_UNSUPPORTED_PTX_VERSION: the provided PTX was compiled with an unsupported toolchain"
        pattern: CUDA_ERROR_UNSUPPORTED_PTX_VERSION|PTX was compiled with an unsupported toolchain
      - text: "nvidia-container-cli: requirement error: unsatisfied condition: cuda>=12.3"
        pattern: "unsatisfied condition: cuda>="
      - text: "Possibly insufficient driver version: 450.203.8"
        pattern: '[Pp]ossibly insufficient driver version(?!: (?:5(?:2[5-9]|[3-9]\d)|[6-9]\d\d))'
        weak: true

  capability-too-old:
    title: This TensorFlow has dropped the card
    why: The card's compute capability is below the lowest that the binary was built for.
    fix: "{stack}"
    explains: [no-kernel-image, cudnn-unsupported-card]
    signatures:
      - text: Ignoring visible gpu device with Cuda compute capability 3.0. The minimum required Cuda capability is 3.5.
        pattern: minimum required C(?:uda|UDA) capability is
      - text: "insufficient compute capability: 3.5 required"
        pattern: insufficient compute capability
      - text: "nvcc fatal : Unsupported gpu architecture 'compute_30'"
        pattern: Unsupported gpu architecture 'compute_[23]\d'

  library-not-found:
    title: A CUDA library is missing
    why: >-
      TensorFlow opens CUDA and cuDNN by their exact major versions. If one library is missing, it hides the GPU and
      carries on with the CPU.
    fix: >-
      Run `brew reinstall tensorflow-gpu`, which brings its own libraries, and start `tf-python`. In a project of your
      own, run `tfgpu export tfgpu-stack` and `pip install ./tfgpu-stack`. To see each library that is tried, set
      `TF_CPP_MIN_LOG_LEVEL=0 TF_CPP_VMODULE=dso_loader=2`.
    fix_for:
      no_homebrew: Install TensorFlow together with its CUDA. {stack}
      windows: >-
        Install the CUDA and cuDNN whose numbers the missing files carry, and put their `bin` folders on `PATH`.
        `cudart64_110.dll` and `cudnn64_8.dll` mean CUDA 11 and cuDNN 8.
      node: >-
        `tfjs-node-gpu` brings TensorFlow but no CUDA. Install the CUDA and cuDNN whose numbers the missing files carry
        (`libcudart.so.11.0` is any CUDA 11), and name their folder in `LD_LIBRARY_PATH` before `node` starts.
    survived: true
    signatures:
      - text: "Could not load library libcudnn_cnn_infer.so.8. Error: libnvrtc.so: cannot open shared object file"
        pattern: 'Error: libnvrtc\.so: cannot open'
        fix: >-
          cuDNN 8 opens `libnvrtc.so`, with no number, at the first convolution. If Homebrew installed this
          TensorFlow, run `brew upgrade`. Otherwise install CUDA's NVRTC and link that name to its library.
      - text: Could not locate zlibwapi.dll. Please make sure it is in your library path!
        pattern: Could not locate zlibwapi
        fix: cuDNN 8 needs zlib on Windows. Put the folder of a 64-bit `zlibwapi.dll` on `PATH`.
      - text: "Could not load dynamic library 'libcudart.so.11.0'"
        pattern: "(?:not (?:load dynamic|dlopen) library '?|Couldn't open CUDA library |not load library )\
          (?:lib)?(?:cudart|cublas|cufft|curand|cusolver|cusparse|cudnn|nvrtc)"
      - text: "ImportError: libcublas.so.9.0: cannot open shared object file: No such file or directory"
        pattern: '(?<!dlerror: )lib(?:cu(?:dart|blas|fft|rand|solver|sparse|dnn)|nvrtc|nvJitLink)[\w.]{1,40}: cannot open shared'
      - text: Cannot dlopen some GPU libraries. Please make sure the missing libraries mentioned above are installed
        pattern: Cannot dlopen some GPU libraries
      - text: Unable to load any of {libcudnn_ops.so.9.1.0, libcudnn_ops.so.9.1, libcudnn_ops.so.9, libcudnn_ops.so}
        pattern: Unable to load any of \{libcu
      - text: Could not find cuda drivers on your machine, GPU will not be used.
        pattern: Could not find cuda drivers
        absent: [*gpu-found]
        weak: true

  cudnn-version-mismatch:
    title: cuDNN is the wrong version, or is missing
    why: >-
      TensorFlow needs the major version that it was compiled with, and the same or a later minor version. It says "DNN
      library is not found" both when cuDNN is too old and when it is missing; an earlier line of the log tells which.
    fix: >-
      Start `tf-python`, or a Python from `brew tfgpu venv DIR`; both load their own cuDNN, whatever `LD_LIBRARY_PATH`
      says. If you already do, do not import a package that brings another cuDNN, such as PyTorch, in the same process.
      `brew reinstall tensorflow-gpu --with-cc=auto` undoes an earlier `--with-cudnn`.
    fix_for:
      windows: &right-cudnn Install the cuDNN that the message says TensorFlow was compiled with, and remove the other.
      node: *right-cudnn
      no_homebrew: >-
        Keep packages that bring another cuDNN, such as PyTorch, in an environment of their own. Then install a
        TensorFlow that loads its own cuDNN, whatever `LD_LIBRARY_PATH` says. {stack}
    explains: [cudnn-unsupported-card]
    signatures:
      - text: "Loaded runtime CuDNN library: 9.1.0 but source was compiled with: 9.3.0."
        pattern: Loaded runtime [Cc]uDNN library.{0,80} but source was compiled with
      - text: CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH
        pattern: CUDNN_STATUS_(?:SUBLIBRARY_)?VERSION_MISMATCH
      - text: DNN library is not found.
        weak: true

  cudnn-unsupported-card:
    title: This cuDNN has dropped the card
    why: >-
      cuDNN after 9.10 has no kernels for Maxwell, Pascal and Volta. The GPU is listed and matrix products work, but
      every convolution fails.
    fix: Install a cuDNN that has the card. {stack}
    explains: [no-kernel-image]
    signatures:
      - text: "No algorithm worked! Profiling failure on CUDNN engine: CUDNN_STATUS_EXECUTION_FAILED"
        pattern: No algorithm worked|CUDNN_STATUS_EXECUTION_FAILED|cudnn status:? 5003|No valid engine configs
        needs:
          - Loaded cuDNN version 9(?:1[1-9]|[2-9]\d)\d\d\b
          - '[Cc]ompute ?[Cc]apability:? (?:[56]\.\d|7\.0)'
      - text: "UNKNOWN: <unknown cudnn status: 5003>"
        pattern: "cudnn status: 5003|CUDNN_STATUS_EXECUTION_FAILED_CUDART"
        absent:
          - '[Cc]ompute ?[Cc]apability:? (?:7\.5|[89]\.|1\d\.)'
          - Loaded cuDNN version (?:\d{4}|9(?:0\d|10)\d\d)\b
        weak: true
      - text: CUDNN_STATUS_ARCH_MISMATCH
        pattern: CUDNN_STATUS_(?:NOT_SUPPORTED_)?ARCH_MISMATCH

  card-newer-than-cuda:
    title: The card is newer than this TensorFlow's CUDA
    why: >-
      The card is listed and the device is created, often after minutes. Then cuBLAS or cuDNN fails, or the values are
      wrong or NaN with no error. TensorFlow 1 does this on the RTX 30 series, the A100 and all later cards.
    fix: >-
      {stack} For code that needs TensorFlow 1, `tfgpu setup --tensorflow 1.15` installs a 1.15 with later kernels, on
      cards up to the RTX 40 series and the H100. Later ones take `--forward-compatible`, which NVIDIA does not support.
    explains: [no-kernel-image, ptx-jit-failed, ptxas-mismatch]

  no-kernel-image:
    title: This TensorFlow has no kernels for the card
    why: >-
      The card is listed, but the binary holds no machine code for it and no PTX that is old enough. Releases differ
      in the cards they were built for.
    fix: "{stack}"
    signatures:
      - text: no kernel image is available for execution on the device
        pattern: no kernel image is available|cudaErrorNoKernelImageForDevice
      - text: CUDA_ERROR_NO_BINARY_FOR_GPU
      - text: invalid device function
      - text: device kernel image is invalid
        weak: true

  ptx-jit-failed:
    title: Kernels for a new card cannot be compiled at run time
    why: >-
      With no machine code for the card, TensorFlow compiles kernels from PTX at run time, and that failed. On the
      RTX 50 series it is reported for some official wheels and for XLA in nightly builds.
    fix: "{stack}"
    signatures:
      - text: "'cuModuleLoadData(&module, data)' failed with 'CUDA_ERROR_INVALID_PTX'"
        pattern: CUDA_ERROR_INVALID_PTX|PTX JIT compilation failed
      - text: "LLVM ERROR: PTX version 8.5 does not support target 'sm_120'."
        pattern: PTX version \S{1,6} does not support target
      - text: "'cuLaunchKernel(function, ...)' failed with 'CUDA_ERROR_INVALID_HANDLE'"
        pattern: failed with 'CUDA_ERROR_INVALID_HANDLE'
        needs: [jit-compiled from PTX]
        weak: true

  libdevice-not-found:
    title: XLA cannot find libdevice
    why: XLA, which Keras turns on by itself, needs a file from CUDA's compiler. The first training step stops.
    fix: >-
      Start `tf-python`, or a Python from `brew tfgpu venv DIR`; both point XLA to the file, in place of any
      `--xla_gpu_cuda_data_dir` of your own. They cannot if `XLA_FLAGS` names a file of flags, or if your code replaces
      the variable after `import tensorflow`: add to it instead.
    fix_for:
      windows: &cuda-folder Set `XLA_FLAGS` to `--xla_gpu_cuda_data_dir=` and the CUDA folder that holds `nvvm`.
      node: *cuda-folder
      no_homebrew: >-
        Set `XLA_FLAGS` to `--xla_gpu_cuda_data_dir=` and the CUDA folder that holds `nvvm`, or install a TensorFlow that
        knows where the file is. {stack}
    signatures:
      - text: "INTERNAL: libdevice not found at ./libdevice.10.bc"
        pattern: libdevice not found at
      - text: Can't find libdevice directory ${CUDA_DIR}/nvvm/libdevice.
        pattern: Can't find libdevice directory
      - text: libdevice is required by this HLO module but was not found
      - text: "Unable to find libdevice dir. Using '.'"
        pattern: Unable to find libdevice dir

  ptxas-mismatch:
    title: ptxas is missing or does not fit
    why: TensorFlow ran no `ptxas`, or one from another CUDA that came first on `PATH` and is too old or has a known bug.
    fix: >-
      Start `tf-python`, or a Python from `brew tfgpu venv DIR`; both use their own `ptxas`. The card may also be newer
      than their CUDA. {stack}
    fix_for:
      windows: &ptxas Put the `bin` folder of a newer CUDA of the same major version first on `PATH`.
      node: *ptxas
      no_homebrew: Install a TensorFlow that brings its own `ptxas`. {stack}
    signatures:
      - text: ptxas 12.3.103 has a bug that we think can affect XLA. Please use a different version.
        pattern: ptxas \S{1,16} has a (?:known )?bug
      - text: CUDA versions 12.x.y up to and including 12.6.2 miscompile certain edge cases around clamping.
        pattern: miscompile certain edge cases
        absent: [Traceback]
        weak: true
      - text: "ptxas fatal : Value 'sm_86' is not defined for option 'gpu-name'"
        pattern: is not defined for option 'gpu-name'
      - text: "Unsupported .version 8.5; current version is '7.8'"
        pattern: Unsupported \.version \S{1,6} current version
      - text: You are using ptxas 10.1.243, which is older than 11.1.
        pattern: You are using ptxas \S{1,16} which is older
      - text: ptxas does not support CC 8.9
        pattern: ptxas does not support CC|ptxas too old
      - text: Couldn't invoke ptxas --version
        pattern: Couldn't (?:invoke|get|find a suitable version of) ptxas|Failed to launch ptxas
      - text: No PTX compilation provider is available.
        pattern: No PTX compilation provider is available

  xla-unsupported-op:
    title: XLA cannot compile an operation of the model
    why: Keras compiles the training step with XLA where there is a GPU, and XLA lacks some of TensorFlow's operations.
    fix: >-
      Pass `jit_compile=False` to `model.compile`, or to the `tf.function`. The model still runs on the GPU. Nothing has
      to be installed.
    signatures:
      - text: Detected unsupported operations when trying to compile graph
      - text: No registered 'ResizeNearestNeighborGrad' OpKernel for XLA_GPU_JIT devices
        pattern: OpKernel for '?XLA_GPU_JIT

  gpu-out-of-memory:
    title: The card's memory is full
    why: The model or batch is too large, or another process holds the memory. TensorFlow takes nearly all of it at start.
    fix: >-
      Use a smaller batch, end the other processes that `nvidia-smi` lists, and set
      `TF_FORCE_GPU_ALLOW_GROWTH=true`.
    signatures:
      - text: "ResourceExhaustedError: OOM when allocating tensor with shape[10000,28,28,32]"
        pattern: OOM when allocating tensor(?!.{0,200}by allocator (?:mkl)?cpu)
      - text: Allocator (GPU_0_bfc) ran out of memory trying to allocate 957.03MiB
        pattern: '(?<!cpu\) )[Rr]an out of memory trying to allocate(?!.{0,120}not a failure)'
      - text: "RESOURCE_EXHAUSTED: Out of memory while trying to allocate"
        pattern: "Out of memory while trying to allocate|RESOURCE_EXHAUSTED: failed to allocate memory"
      - text: "CUDA_ERROR_OUT_OF_MEMORY: out of memory"
        pattern: "CUDA_ERROR_OUT_OF_MEMORY|Status: out of memory"
      - text: "failed to create cublas handle: CUBLAS_STATUS_ALLOC_FAILED"
        pattern: CU(?:BLAS|DNN)_STATUS_ALLOC_FAILED
      - text: "Memory usage: 9764864 bytes free"
        pattern: 'Memory usage: \d{1,8} bytes free'
      - text: "Could not create cudnn handle: CUDNN_STATUS_INTERNAL_ERROR"
        pattern: "ould not create cudnn handle: CUDNN_STATUS_INTERNAL_ERROR"
        weak: true
      - text: Dst tensor is not initialized.
        pattern: Dst tensor is not initialized
        weak: true

healthy:
  title: Nothing is wrong
  why: A GPU was found, and no fault. TensorFlow prints warnings, and even errors, that are harmless.
  fix: Nothing needs fixing. To prove that the GPU computes, run `tfgpu verify`.
  fix_for: {windows: Nothing needs fixing.}
  needs: [*gpu-found]
  # Each pattern starts where its message does, and takes in any words of it that are `alarms`.
  signatures:
    - text: "Unable to register cuDNN factory: Attempting to register factory for plugin cuDNN when one has already been registered"
      pattern: Unable to register cu\w{1,8} factory|computation placer already registered
    - text: "TF-TRT Warning: Could not find TensorRT"
      pattern: "(?:TF-TRT Warning: )?(?:Could not find TensorRT|Cannot dlopen some TensorRT libraries(?:.{0,90} missing)?)"
    - text: Could not load dynamic library 'libnvinfer.so.7'
      pattern: "Could not load dynamic library '(?:lib)?(?:nvinfer|cupti)(?:\\S{1,24} dlerror: \\S{1,40}
        (?:cannot open shared object file(?:: No such file)?|not found))?"
    - text: Could not find cuda drivers on your machine, GPU will not be used. (A later line lists the GPU.)
      pattern: "Could not find cuda drivers(?: on your machine, GPU will not be used)?"
      needs: [*gpu-found]
    - text: successful NUMA node read from SysFS had negative value (-1)
      pattern: "successful NUMA node read|\\S{1,20} does not support NUMA|[Cc]ould not (?:open file to read|identify) NUMA node"
    - text: This TensorFlow binary is optimized to use available CPU instructions
      pattern: TensorFlow binary is optimized|Your CPU supports instructions|The TensorFlow library wasn't compiled to use
    - text: oneDNN custom operations are on.
    - text: "WARNING: All log messages before absl::InitializeLog() is called are written to STDERR"
      pattern: All log messages before absl::InitializeLog
    - text: TensorFlow was not built with CUDA kernel binaries compatible with compute capability 12.0a. CUDA kernels will be jit-compiled from PTX
      pattern: TensorFlow was not built with CUDA kernel binaries
    - text: The NVIDIA driver's CUDA version is 12.2 which is older than the ptxas CUDA version
      pattern: The NVIDIA driver's CUDA version is \S{1,6} which is older than the (?:ptxas|PTX compiler)
    - text: "'+ptx85' is not a recognized feature for this target (ignoring feature)"
      pattern: ptx\d{1,3}' is not a recognized feature
    - text: Allocator (GPU_0_bfc) ran out of memory trying to allocate 2.1GiB. The caller indicates that this is not a failure
      pattern: Allocator \S{1,20} ran out of memory .{0,80}The caller indicates that this is not a failure
    - text: Allocation of 188160000 exceeds 10% of free system memory.
      pattern: Allocation of \d{1,15} exceeds 10%
    - text: Overriding orig_value setting because the TF_FORCE_GPU_ALLOW_GROWTH environment variable is set.
      pattern: Overriding \w{1,20} setting because
    - text: "Local rendezvous is aborting with status: OUT_OF_RANGE: End of sequence"
    - text: Skipping the delay kernel, measurement accuracy will be reduced
    - text: "Trying algorithm eng0{} for conv is taking a while..."
      pattern: Trying algorithm \S{1,200} for conv|The operation took \d
    - text: Created device /job:localhost/replica:0/task:0/device:GPU:0
      pattern: *gpu-found

unknown:
  title: The cause is not known
  why: >-
    No known signature settles it. Some messages have several causes, and only the lines around them tell which.
  fix: >-
    Run your program again with `TF_CPP_MIN_LOG_LEVEL=0`, save all that it prints (`> log.txt 2>&1`), and add the
    output of `nvidia-smi`. Run `tfgpu doctor` without a log to examine the machine, and `tfgpu verify` to test the GPU.
  fix_for:
    windows: >-
      Run your program again with `TF_CPP_MIN_LOG_LEVEL=0`, save all that it prints (`> log.txt 2>&1`), and add the
      output of `nvidia-smi`.
  signatures:
    - text: "failed call to cuInit: CUDA_ERROR_NO_DEVICE: no CUDA-capable device is detected"
      pattern: *no-device
      survived: true
      fix: >-
        Run `nvidia-smi`. If it lists the card, `CUDA_VISIBLE_DEVICES` or a container hides it. If it does not, the
        driver is not loaded.
    - text: "failed call to cuInit: CUDA_ERROR_UNKNOWN"
      pattern: *unknown-error
      survived: true
      fix: Run `nvidia-smi`. If it lists the card, reboot. If it does not, the driver is not loaded.
    - text: Failed to get convolution algorithm. This is probably because cuDNN failed to initialize
      pattern: Failed to get convolution algorithm
    - text: No algorithm worked!
    - text: DNN library initialization failed.
    - text: Blas GEMM launch failed
      pattern: Blas x?GEM\w{1,12} launch failed
    - text: JIT compilation failed.

# What speaks against a healthy run, line by line: the words of failures, a traceback, TensorFlow's own warnings and
# errors, values that are no numbers, and the lack of a GPU. So does the message of any cause.
alarms:
  - '(?:Error|Exception)\b|ERROR|_STATUS_(?!SUCCESS)|Traceback|File ".{1,300}", line \d|\.py in \w{1,80}\(|Stacktrace|Interrupt\b'
  - '(?i:\b(?:error\b(?!(?: rate)?[:=] ?\d{0,3}\.\d)|exception|fatal|fail|abort|kill|crash|died|terminated|panic|denied))'
  - '(?i:\b(?:can(?:not|''t)|could(?: not|n''t)|unable|unsupported|not (?:found|supported|available)|no such|missing|invalid))'
  - '(?i:\b(?:segmentation fault|segfault|core dumped|timed out|hangs|stuck|mismatch|exit(?:ed with)? (?:code|status) [1-9-]))'
  - '[EFW](?<!\w.)(?: \S{1,200}:\d{1,6}\]|\d{4} [\d:. ]{1,40}\S{1,200}\.(?:cc|h):)'
  - '[EF](?<!..)\d{4} '
  - '\bSIG[A-Z]{3,4}\b|\bXid\b'
  - &not-a-number '(?i:\bnans?\b|\b(?:loss|cost)\W{1,4}inf\b|\[-?inf\b)'
  - &empty-list '^\[\]$'
  - &lacks-gpu '^False$|(?i:\b(?:gpus?|devices|cuda)\b.{0,40}(?:\[\]|\bfalse\b)|Skipping registering GPU)'
  - &zero-gpus '(?i:(?:gpus|gpus? (?:available|found|detected|count))\W{1,3}(?:0|no|none)$|\b(?:0|no) (?:\w{1,10} )?gpus?\b(?!\W{0,2}\d))'
  - '(?i:\b(?:using|running on|back to)(?: the)? cpu\b|\bgpu will not)'

# Failures that a stack which cannot serve the card would explain.
symptoms:
  - CU(?:DA_ERROR|BLAS_STATUS|DNN_STATUS)|(?:Internal|Unknown)Error|INTERNAL|launch failed|Segmentation fault|Aborted
  - *not-a-number
  - *empty-list
  - *lacks-gpu
  - *zero-gpus

# Where the cause is unknown and the log ends in an exception, the first of these that matches it has the fix, unless
# the log has `symptoms`.
exceptions:
  - pattern: ModuleNotFoundError|No module named
    fix: >-
      This Python lacks that module. Check that the environment you meant is active, and install the package into it with
      `python -m pip install`.
  - pattern: "ImportError|AttributeError: module "
    fix: >-
      The installed packages do not fit each other or the code. Run `python -m pip check` in that environment. For a
      project with old requirements, `tfgpu setup` makes an environment with the packages of their time.
    fix_in_setup: >-
      The code may be older than this environment's packages. In your project, run `tfgpu setup --as-of YYYY-MM-DD` with
      a day on which it worked. If the missing name is TensorFlow's or Keras's, add `--tensorflow` with the release of
      that day.
  - pattern: (?:Value|Type|Key|Index|Name|Attribute|Syntax|Assertion|FileNotFound|Permission|ZeroDivision)Error
    fix: >-
      Nothing in the log points to the card or the driver. Look at the last line of your own code in the traceback.

# An exception may come of a missing GPU if one of these is in its message, or in the line that raised it.
about_the_gpu:
  - '(?i:\b(?:gpus?|cuda|cudnn|dnn|nvidia|nccl|xla|jit)\b|\blib(?:cu|nv|device)|\b(?:cuda|cudnn|cublas)_|ptxas)'
  - '(?i:devices?\b|gpu_available|gpu_device|num_gpus)|NCHW|NHWC|CudnnRNN|\.dll\b|DLL load'
  - (?:Internal|Unknown|Unimplemented|FailedPrecondition|Stack)Error

# Signs that a run computed something.
results: ['(?i:loss)\W{1,3}\d|tf\.Tensor\(|s/step']
