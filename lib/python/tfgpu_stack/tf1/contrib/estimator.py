"""The hooks that `tf.contrib.estimator` still lists, and lost when they moved to the core.

Programs for earlier releases use them, and on these cards there is no earlier release to go to.
"""

import importlib
from typing import Any

MOVED = {
    "early_stopping": (
        "make_early_stopping_hook",
        "read_eval_metrics",
        "stop_if_higher_hook",
        "stop_if_lower_hook",
        "stop_if_no_decrease_hook",
        "stop_if_no_increase_hook",
    ),
    "hooks.hooks": ("InMemoryEvaluatorHook", "make_stop_at_checkpoint_step_hook"),
}


def patch(estimator: Any) -> None:
    """Gives the module `tf.contrib.estimator` those names again."""
    for module_name, names in MOVED.items():
        module = importlib.import_module(f"tensorflow_estimator.python.estimator.{module_name}")
        for name in names:
            vars(estimator).setdefault(name, getattr(module, name))
