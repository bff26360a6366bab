# What packages and old code need, and do not declare. `tfgpu setup` adds it, unless the project pins otherwise, and
# `tfgpu doctor` advises it.
format: 1

# Each release of these is made for one series of TensorFlow.
companions:
  [tensorflow-addons, tensorflow-io, tensorflow-probability, tensorflow-serving-api, tensorflow-text, tf-agents,
   tf-keras]

# Where TensorFlow needs the second, both would install the same module.
replaced: {keras: keras-nightly}

# SERIES is that of the TensorFlow, such as 2.16.
bounds:
  - package: tensorflow-hub
    needs: setuptools<81
    because: tensorflow-hub imports pkg_resources
  - package: transformers
    needs: transformers<5
    because: transformers 5 has no TensorFlow classes
  - package: transformers
    tensorflow: ">=2.16"
    needs: tf-keras
    because: the TensorFlow classes of transformers need Keras 2
  - package: tensorflow-probability
    tensorflow: ">=2.16"
    needs: tf-keras
    because: tensorflow-probability needs Keras 2
  - package: gpflow
    needs: setuptools<81
    because: older releases of GPflow, such as 2.9, import pkg_resources
  - package: tensorflow-probability
    needs: setuptools
    because: tensorflow-probability imports distutils, which only setuptools has from Python 3.12 on
  - package: tensorflow-metadata
    tensorflow: "<2.20"
    needs: tensorflow-metadata<1.21
    because: tensorflow-metadata 1.21 needs protobuf 6.31.1 without declaring it
  - package: keras-hub
    needs: keras<3.16
    because: keras-hub 0.32 does not import with Keras 3.16
  - package: tf-keras
    tensorflow: ">=2.16"
    needs: tf-keras==SERIES.*
    because: each tf-keras is for the TensorFlow of its number
  - package: tensorflow-text
    tensorflow: ">=2.0"
    needs: tensorflow-text==SERIES.*
    because: each tensorflow-text is compiled against the TensorFlow of its number
  - package: astor
    tensorflow: ">=1.14,<2.2"
    needs: astor>=0.7
    because: earlier releases of astor do not import on Python 3.7
  - package: dm-sonnet
    tensorflow: "<2.0"
    needs: dm-sonnet<2
    because: Sonnet 2 refuses TensorFlow 1
  - package: keras
    tensorflow: "<2.0"
    needs: keras<2.4
    because: Keras 2.4 needs TensorFlow 2.2
  - package: keras
    tensorflow: ">=2.0,<2.5"
    needs: keras>=2.3,<2.5
    because: Keras 2.2 is for TensorFlow 1, and Keras from 2.5 for the TensorFlow of its number

# What old code uses, and a later release of a package or of Python has removed. `setup` looks for the names in a
# project's code, and `doctor` in a traceback. A name stands for all that is inside it.
#   needs    the releases that have the names, and what else those need
#   python   the Pythons that have the names or, with `needs`, that have wheels of such releases
# tests/doctor/test_real_bounds.py holds each entry against the real releases on both sides of its bounds.
removed:
  - uses: [numpy.rank]
    needs: numpy<1.18
    python: <3.9
    because: NumPy 1.18 removed np.rank
  - uses: [numpy.alen, numpy.asscalar]
    needs: numpy<1.23
    python: <3.11
    because: NumPy 1.23 removed np.alen and np.asscalar
  - uses: [numpy.complex, numpy.float, numpy.int, numpy.object, numpy.str, numpy.typeDict, numpy.unicode,
           numpy.warnings]
    needs: numpy<1.24
    python: <3.12
    because: NumPy 1.24 removed old aliases such as np.float, np.int and np.object
  # New code uses these two as well, so an upper bound would be wrong.
  - uses: [numpy.bool, numpy.long]
    needs: numpy!=1.24.*,!=1.25.*,!=1.26.*
    because: NumPy 1.24 removed np.bool and np.long, and they came back only in NumPy 2
  - uses: [numpy.ComplexWarning, numpy.Inf, numpy.Infinity, numpy.NAN, numpy.NINF, numpy.NZERO, numpy.NaN, numpy.PINF,
           numpy.PZERO, numpy.RankWarning, numpy.VisibleDeprecationWarning, numpy.alltrue, numpy.asfarray, numpy.bool8,
           numpy.cast, numpy.cfloat, numpy.complex_, numpy.cumproduct, numpy.find_common_type, numpy.float_,
           numpy.infty, numpy.int0, numpy.issctype, numpy.issubclass_, numpy.issubsctype, numpy.lib.arraypad,
           numpy.lib.function_base, numpy.lib.pad, numpy.longfloat, numpy.mat, numpy.math, numpy.msort,
           numpy.obj2sctype, numpy.product, numpy.recfromcsv, numpy.round_, numpy.sctypes, numpy.sometrue,
           numpy.string_, numpy.uint0, numpy.unicode_]
    needs: numpy<2
    python: <3.13
    because: NumPy 2 removed many old names, such as np.NaN, np.float_ and np.product
  - uses: [numpy.in1d, numpy.trapz]
    needs: numpy<2.4
    because: NumPy 2.4 removed np.in1d and np.trapz

  - uses: [scipy.misc.bytescale, scipy.misc.fromimage, scipy.misc.imfilter, scipy.misc.imread, scipy.misc.imresize,
           scipy.misc.imrotate, scipy.misc.imsave, scipy.misc.imshow, scipy.misc.toimage, scipy.ndimage.imread]
    needs: [scipy<1.3, pillow]
    python: <3.8
    because: SciPy 1.3 removed its functions for images, which earlier releases have only beside Pillow
  - uses: [scipy.misc.comb, scipy.misc.factorial, scipy.misc.logsumexp]
    needs: scipy<1.3
    python: <3.8
    because: SciPy 1.3 has comb, factorial and logsumexp only in scipy.special
  - uses: [scipy.linalg.tril, scipy.linalg.triu, scipy.signal.blackman, scipy.signal.gaussian, scipy.signal.hamming,
           scipy.signal.hann, scipy.signal.kaiser, scipy.signal.tukey]
    needs: scipy<1.13
    python: <3.13
    because: SciPy 1.13 removed tril and triu, and has the window functions only in scipy.signal.windows
  - uses: [scipy.integrate.cumtrapz, scipy.integrate.simps, scipy.integrate.trapz]
    needs: scipy<1.14
    python: <3.13
    because: SciPy 1.14 removed cumtrapz, simps and trapz

  - uses: [sklearn.cross_validation, sklearn.grid_search, sklearn.learning_curve]
    needs: [scikit-learn<0.20, scipy]
    python: <3.8
    because: scikit-learn 0.20 removed the modules that model_selection replaced
  - uses: [sklearn.datasets.fetch_mldata, sklearn.preprocessing.Imputer]
    needs: scikit-learn<0.22
    python: <3.8
    because: scikit-learn 0.22 removed fetch_mldata and Imputer
  - uses: [sklearn.externals.joblib, sklearn.externals.six, sklearn.utils.linear_assignment_]
    needs: [scikit-learn<0.23, numpy<1.24]
    python: <3.9
    because: scikit-learn 0.23 removed linear_assignment_ and its copies of joblib and six
  - uses: [sklearn.datasets.samples_generator]
    needs: [scikit-learn<0.24, numpy<1.24]
    python: <3.9
    because: scikit-learn 0.24 removed samples_generator
  - uses: [sklearn.datasets.load_boston, sklearn.metrics.plot_confusion_matrix, sklearn.metrics.plot_roc_curve]
    needs: [scikit-learn<1.2, numpy<2]
    python: <3.12
    because: scikit-learn 1.2 removed load_boston and the plot functions of its metrics

  - uses: [skimage.measure.compare_mse, skimage.measure.compare_psnr, skimage.measure.compare_ssim]
    needs: [scikit-image<0.18, numpy<1.24]
    python: <3.9
    because: scikit-image 0.18 has its comparisons of images only in skimage.metrics
  - uses: [PIL.Image.ANTIALIAS, PIL.Image.CUBIC, PIL.Image.LINEAR]
    needs: pillow<10
    python: <3.12
    because: Pillow 10 removed the old names of its filters, such as ANTIALIAS
  - uses: [moviepy.editor]
    needs: moviepy<2
    because: MoviePy 2 removed moviepy.editor

  # setuptools 81 still has it, and itself asks for this bound.
  - uses: [pkg_resources]
    needs: setuptools<81
    because: setuptools 82 removed pkg_resources
  - uses: [distutils]
    needs: setuptools
    because: Python 3.12 removed distutils, and setuptools has a copy

  - uses: [cgi.escape, platform.linux_distribution, time.clock]
    python: <3.8
    because: Python 3.8 removed cgi.escape, platform.linux_distribution and time.clock
  - uses: [base64.decodestring, base64.encodestring, fractions.gcd]
    python: <3.9
    because: Python 3.9 removed fractions.gcd, and encodestring and decodestring of base64
  - uses: [collections.Callable, collections.Container, collections.Generator, collections.Hashable,
           collections.Iterable, collections.Iterator, collections.Mapping, collections.MutableMapping,
           collections.MutableSequence, collections.MutableSet, collections.Sequence, collections.Set,
           collections.Sized]
    python: <3.10
    because: Python 3.10 has Mapping, Iterable and their like only in collections.abc
  - uses: [asyncio.coroutine, inspect.formatargspec, inspect.getargspec]
    python: <3.11
    because: Python 3.11 removed asyncio.coroutine, inspect.getargspec and inspect.formatargspec
  - uses: [asynchat, asyncore, configparser.SafeConfigParser, imp, pkgutil.ImpImporter]
    python: <3.12
    because: Python 3.12 removed imp, asyncore and other parts of its library that had long been deprecated
  - uses: [aifc, audioop, cgi, imghdr, lib2to3, pipes, sndhdr, telnetlib]
    python: <3.13
    because: Python 3.13 removed cgi, imghdr, pipes and other old modules

# Changes that no name in the code gives away. The signatures in ../machines/diagnoses.yaml refer to them by their keys.
# Where TensorFlow itself is affected, its stacks have the same bound or a tighter one.
changed:
  numpy-1.20:
    needs: numpy<1.20
    python: <3.10
    because: From NumPy 1.20 on, np.prod fails on the symbolic shapes that TensorFlow 2.4 and older give it
  numpy-ragged:
    needs: numpy<1.24
    python: <3.12
    because: NumPy 1.24 no longer makes an array of objects from rows of different lengths
  numpy-dtypes:
    needs: numpy>=1.25
    because: A package uses np.dtypes, which came with NumPy 1.25
  numpy-2:
    needs: numpy<2
    python: <3.13
    because: The code was written or compiled for NumPy 1
  numpy-2.6:
    needs: numpy<2.6
    because: TensorFlow 2.20 to 2.22 fail with NumPy 2.6
  h5py-3:
    needs: h5py<3
    python: <3.9
    because: h5py 3 returns str where old code expects bytes, and has no Dataset.value
  protobuf-4:
    needs: protobuf<3.21
    because: protobuf 4 refuses code from a protoc before 3.19
  protobuf-6:
    needs: protobuf<6
    because: protobuf 6 removed GetPrototype
  protobuf-builder:
    needs: protobuf>=3.20
    because: The generated code needs protobuf 3.20 or later
  protobuf-runtime-version:
    needs: protobuf>=5.27
    because: The generated code needs protobuf 5.27 or later
