"""Made-up packages, archives and tools. They test our code, and say nothing of TensorFlow."""
