"""What runs beside TensorFlow in a keg, a `brew tfgpu venv` or a project. It runs on Python 3.6 and later."""
