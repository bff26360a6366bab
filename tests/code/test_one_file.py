"""What is read from one Python file or notebook."""

import codecs
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfgpu_cli.setup.code import source

TF = "import tensorflow as tf\n"


def condition(use):
    if use.is_deferred:
        return "deferred"
    if use.is_optional:
        return "guarded"
    return "required"


def conditions(uses):
    return {use.name: condition(use) for use in uses}


def test_imports_are_full_paths_with_their_lines(scan):
    text = '''
        """import in_docstring
        """
        from __future__ import print_function
        import os, a.b as c  # import in_comment
        from d.e import (f,  # g,
                         h as i)
        from j \\
            import *
        x = "import in_string"; import k
        from . import sibling
        important = reimport = 1
    '''
    code = scan({"train.py": text})
    lines = {use.name: use.location.line for use in code.imports}
    assert lines == {"os": 4, "a.b": 4, "d.e.f": 5, "d.e.h": 5, "j": 7, "k": 9}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("try:\n  import x\nexcept ImportError:\n  x = None", "guarded"),
        ("try: import x\nexcept: pass", "guarded"),
        ("try:\n  import y\nexcept (OSError,\nImportError) as error:\n  import x", "guarded"),
        ("try:\n  import x\nexcept KeyError:\n  pass", "required"),
        ("try:\n  import x\nfinally:\n  pass", "required"),
        ("try:\n  import x\nexcept ImportError:\n  print(1)\n  sys.exit(1)", "required"),
        ("try:\n  import x\nexcept ImportError:\n  if strict:\n    raise", "guarded"),
        ("def f():\n  try:\n    import x\n  except ImportError:\n    raise Mine()", "deferred"),
        ("try:\n  import y\nexcept ImportError:\n  pass\nimport x", "required"),
        ("with contextlib.suppress(ImportError):\n  import x", "guarded"),
        ("with quiet():\n  import x", "required"),
        ("class A:\n  import x", "required"),
        ("if sys.version_info < (3,):\n  import y\nelse:\n  import x", "guarded"),
        ("if (\n  sys.platform == 'win32'\n):\n  import x", "guarded"),
        ("if TYPE_CHECKING: import x", "guarded"),
        ("if six.PY2:\n  import x", "guarded"),
        ("if conversion:\n  import x", "deferred"),
        ("def f(\n  a,\n):\n  import x", "deferred"),
        ("def f():\n\ts = '''\nat the margin'''\n\timport x", "deferred"),
    ],
)
def test_an_import_is_as_sure_as_its_place(scan, text, expected):
    assert conditions(scan({"train.py": text}).imports)["x"] == expected


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (TF + "def f():\n  return tf.placeholder(1)", "tensorflow.placeholder"),
        ("import tensorflow.compat.v1 as tf\ntf.Session()", "tensorflow.compat.v1.Session"),
        ("import tensorflow.contrib.slim", "tensorflow.contrib.slim"),
        ("from tensorflow.keras import layers\nlayers.Dense(1)", "tensorflow.keras.layers.Dense"),
        ("from keras import backend as K\nK.get_session()", "keras.backend.get_session"),
        (TF + "slim = tf.contrib.slim\nslim.conv2d(x)", "tensorflow.contrib.slim.conv2d"),
        (TF + "tf = tf.compat.v1\ntf.Session()", "tensorflow.compat.v1.Session"),
        (TF + "import tensorflow.compat.v1 as tf\ntf.layers", "tensorflow.compat.v1.layers"),
        ("def f():\n  import tensorflow as tf\n  tf.Session()", "tensorflow.Session"),
        ("import numpy as np\nx = np.zeros(1, dtype=np.float)", "numpy.float"),
        (TF + "if tf.__version__ < '1':\n  raise Old()\ntf.Session()", "tensorflow.Session"),
        (TF + "try:\n  a\nexcept: pass\nf(a,\n    tf.Session())", "tensorflow.Session"),
        ("from keras import layers\nf(a,\n  layers=3)\nlayers.Dense", "keras.layers.Dense"),
        (
            "from keras import layers\nclass A:\n  layers = 1\n  def f(self): layers.Dense",
            "keras.layers.Dense",
        ),
    ],
)
def test_a_name_is_found_under_its_alias(scan, text, name):
    assert conditions(scan({"train.py": text}).names)[name] == "required"


@pytest.mark.parametrize(
    "text",
    [
        "try:\n  tf.Session()\nexcept AttributeError:\n  pass",
        "if hasattr(tf, 'Session'):\n  tf.Session()",
        "s = (tf.Session()\n  if tf.__version__ < '2' else None)",
        "hasattr(tf, 'Session') and tf.Session()",
        "def f():\n  if tf_version > 1:\n    return 1\n  return tf.Session()",
        "if tf.__version__ > '2':\n  tf = tf.compat.v1\ntf.Session()",
        "tf.Session = tf.compat.v1.Session\ntf.Session()",
    ],
)
def test_a_name_that_the_code_can_do_without_is_optional(scan, text):
    assert conditions(scan({"train.py": TF + text}).names)["tensorflow.Session"] == "guarded"


@pytest.mark.parametrize(
    "text",
    [
        "# layers.append\n'layers.append'",
        "model.layers.append(1)",
        "(model.\n  layers.append(1))",
        "def f(a, layers=None):\n  layers.append(1)",
        "def f():\n  layers = []\n  layers.append(1)",
        "def f():\n  if a: layers = []\n  layers.append(1)",
        "def f():\n  a, layers = g()\n  layers.append(1)",
        "def f():\n  (layers, b) = g()\n  layers.append(1)",
        "def f():\n  self.a = layers = []\n  layers.append(1)",
        "def f():\n  layers: list = []\n  layers.append(1)",
        "def f():\n  if (layers := g()):\n    layers.append(1)",
        "def f():\n  try:\n    layers = []\n  except:\n    pass\n  layers.append(1)",
        "def f():\n  layers = imported()\n  layers.append(1)",
        "def f(importance, layers):\n  layers.append(1)",
        "if __name__ == '__main__':\n  layers = []\n  layers.append(1)",
        "for a, layers in b:\n  layers.append(1)",
        "[layers.append(1) for layers in b]",
        "f(lambda layers: layers.append(1))",
        "with f() as layers:\n  layers.append(1)",
        "from mine import layers\nlayers.append(1)",
    ],
)
def test_what_is_not_the_module_gives_no_name(scan, text):
    code = scan({"train.py": f"from keras import layers\ndef g(): layers.Dense()\n{text}"})
    assert set(conditions(code.names)) == {"keras.layers", "keras.layers.Dense"}


@pytest.mark.parametrize(
    "line",
    [
        'print "a"',
        "if a: print x, y",
        "exec code",
        "raise ValueError, 'a'",
        "try: a\nexcept IOError, e: pass",
        "x = `y`",
        "a <> b",
        "chmod(p, 0755)",
        "x = 10L",
        "x = ur'a'",
        "f = lambda (a, b): a",
        "def f(a, (b, c)): pass",
        "if a:\n\tb\n        c",
    ],
)
def test_python_2_is_told_with_its_line(scan, line):
    (use,) = scan({"old.py": f'"""Two\nlines."""\n{line}\n'}).python_2
    assert use.location.line == 3 + line.count("\n")


@pytest.mark.parametrize(
    "line",
    [
        "print ('a')",
        "log = print if loud else None",
        "x = 1e-05 + 0.075 + 00 + a007 + 1_007 + conv2L",
        "self.print (1)",
        "s = 'print a `b` 0755'",
        "type Point[T] = tuple[T, T]",
        "def f(a, b=(1, (2, 3))): pass",
    ],
)
def test_python_3_is_not_taken_for_python_2(scan, line):
    assert not scan({"new.py": line}).python_2


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.encode("latin-1"),
        lambda text: text.encode("utf-16"),
    ],
)
def test_a_file_is_read_however_it_was_saved(scan, save):
    code = scan({"train.py": save("import tensorflow as tf\n# caf\xe9\ntf.Session()\n")})
    lines = {use.name: use.location.line for use in code.names}
    assert lines == {"tensorflow": 1, "tensorflow.Session": 3}


def test_a_notebook_is_one_program_without_its_magics(scan):
    cells = [
        "%matplotlib inline\n!echo it's \\\n import shell `date`\nimport tensorflow as tf",
        "%%bash\nimport bash",
        "%%writefile helper.py\nimport written",
        "unclosed = ('''",
        "%%time\nimport helper\nfiles = !ls `pwd`\ntf.Session()",
    ]
    code = scan({"a.ipynb": cells})
    assert [use.name for use in code.imports] == ["tensorflow"]
    assert str(code.names[-1].location) == "a.ipynb, cell 6, line 4"
    assert [use.name for use in code.notebooks] == ["a.ipynb"]
    assert not code.python_2


def test_old_notebooks_are_read_and_others_are_listed(scan):
    old = {"worksheets": [{"cells": [{"cell_type": "code", "input": ["import a\n", "print 1"]}]}]}
    in_r = {"metadata": {"kernelspec": {"language": "R"}}, "cells": []}
    files = {"old.ipynb": json.dumps(old), "r.ipynb": json.dumps(in_r), "bad.ipynb": "[1"}
    code = scan(files)
    assert [use.name for use in code.imports] == ["a"]
    assert str(code.python_2[0].location) == "old.ipynb, cell 1, line 2"
    assert {change.location.file: change.why for change in code.unread} == {
        "bad.ipynb": "it is not a valid notebook",
        "r.ipynb": "its language is not Python",
    }


WORDS = [
    *("import ", "from ", "tensorflow", " as ", "tf", ".", "=", "\n", " ", "\t", "\\", ":", ";"),
    *("(", ")", "'", '"""', "#", "try", "except", "if ", "version", "def ", "class ", "return "),
    *("for ", "lambda ", "*", ",", "\0", "\ud800", "\xb2", TF),
]


@given(st.lists(st.sampled_from(WORDS), max_size=60).map("".join))
def test_any_text_is_read_and_every_line_is_one_of_its_own(text):
    found = source.of_python(text)
    for _, _, line, _ in [*found.imports, *found.names, *found.python_2]:
        assert 1 <= line <= text.count("\n") + 1
