"""PyTorch or JAX beside a TensorFlow whose cuDNN is nvidia-cudnn-cu12 9.10.2."""

import pytest

from standins.packages import library


@pytest.mark.parametrize(
    ("asked", "conflict"),
    [
        ("torch==1", "torch 1.0 needs nvidia-cudnn-cu12==9.1, and TensorFlow needs 9.10.2"),
        ("torch==2", "torch 2.0 needs nvidia-cudnn-cu13, which would overwrite libcudnn.so.9"),
        ("torch==3", "torch 3.0 does not import"),
        ("jax[cuda12]", "jax-plugin 1.0 needs nvidia-cudnn-cu12<9, and TensorFlow needs 9.10.2"),
    ],
)
def test_a_conflict_of_cudas_is_named(user, asked, conflict):
    publish = user.index.publish
    publish("nvidia-cudnn-cu13", "9.20.0", files={"nvidia/cudnn/lib/libcudnn.so.9": "other"})
    publish("torch", "1.0", requires=["nvidia-cudnn-cu12==9.1"])
    publish("torch", "2.0", requires=["nvidia-cudnn-cu13"])
    publish("torch", "3.0", requires=["nvidia-cudnn-cu12"], files={"torch.py": "import absent"})
    publish_jax(user)
    user.asks("tensorflow", asked)
    assert conflict in user.sets_up(code=1)["error"]
    assert user.beside() == ["requirements.txt"]


def test_a_cuda_that_can_lie_beside_tensorflows_is_not_mixed_with_it(user):
    own = "nvidia/cu13/lib/libcublas.so.12"
    user.index.publish("nvidia-cublas", "13.0", files={own: library("libcublas.so.12", "int x;")})
    user.index.publish("torch", "1.0", requires=["nvidia-cublas", "nvidia-cudnn-cu12>=9"])
    publish_jax(user)
    user.asks("tensorflow", "torch", "jax")
    user.sets_up()
    assert user.version_of("torch") == "1.0" and (user.site / own).exists()
    tensorflows = user.site / "nvidia/cublas/lib/libcublas.so.12"
    assert (user.venv / "cuda/lib/libcublas.so.12").resolve() == tensorflows


def publish_jax(user):
    """As the real one does, it needs CUDA only by way of two extras."""
    for name, extra, requirement in [
        ("jax", "cuda12", "jax-plugin[with-cuda]"),
        ("jax-plugin", "with-cuda", "nvidia-cudnn-cu12<9"),
    ]:
        metadata = f'{requirement}; extra == "{extra}"\nProvides-Extra: {extra}'
        user.index.publish(name, "1.0", requires=[metadata])
