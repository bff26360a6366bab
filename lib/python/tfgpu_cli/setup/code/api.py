"""Which series of TensorFlow have which names, as `tfgpu names` measured it from their wheels."""


def has(series: str, name: str, keras_2: bool = False) -> bool | None:
    """Returns None, which says that it cannot tell: no series is measured yet."""
    return None
