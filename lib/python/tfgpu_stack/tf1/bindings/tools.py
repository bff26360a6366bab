"""Tools that rewrite or measure a graph."""

from typing import Any

from .. import runtime

__all__ = [
    "DeleteStatSummarizer",
    "NewStatSummarizer",
    "TF_OptimizeGraph",
    "TransformGraphWithStringInputs",
    "do_quantize_training_on_graphdef",
]


def TransformGraphWithStringInputs(
    graph_def: bytes, inputs: bytes, outputs: bytes, transforms: bytes, status: Any
) -> Any:
    transform = runtime.extension("python/util/_pywrap_transform_graph")
    return transform.TransformGraphWithStringInputs(graph_def, inputs, outputs, transforms)


def TF_OptimizeGraph(
    cluster: Any, config: bytes, meta_graph: bytes, verbose: bool, graph_id: bytes
) -> Any:
    strip_default_attributes = False
    return runtime.extension("python/_pywrap_tf_optimizer").TF_OptimizeGraph(
        cluster, config, meta_graph, verbose, graph_id, strip_default_attributes
    )


def do_quantize_training_on_graphdef(input_graph: Any, num_bits: int) -> Any:
    """Returns the graph with operations added that simulate quantization."""
    quantize = runtime.extension("python/_pywrap_quantize_training")
    result = quantize.DoQuantizeTrainingOnGraphDefHelper(input_graph.SerializeToString(), num_bits)
    return type(input_graph).FromString(result)


def NewStatSummarizer(unused: bytes) -> Any:
    return runtime.extension("python/util/_pywrap_stat_summarizer").StatSummarizer()


def DeleteStatSummarizer(summarizer: Any) -> None:
    """Leaves the summarizer to Python, which frees it with its last reference."""
