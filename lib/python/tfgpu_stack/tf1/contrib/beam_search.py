"""The last step of `tf.contrib.seq2seq`'s beam search."""

from typing import Any

import tensorflow.compat.v1 as tf


def gather_tree(step_ids: Any, parent_ids: Any, max_sequence_lengths: Any, end_token: Any) -> Any:
    """Returns each beam's tokens, found by following its parents back from its last step.

    The tokens are [time, batch, beam]. All after a beam's first `end_token` are `end_token`.
    """
    max_time, batch_size, beam_width = tf.unstack(tf.shape(step_ids), num=3)
    end_tokens = tf.fill([batch_size, beam_width], end_token)
    last_beams = tf.tile(tf.range(beam_width)[None], [batch_size, 1])

    def step_back(time: Any, beams: Any, tokens: Any) -> Any:
        has_step = time < max_sequence_lengths
        token = tf.gather(step_ids[time], beams, batch_dims=1)
        parents = tf.gather(parent_ids[time], beams, batch_dims=1)
        tokens = tokens.write(time, tf.where(has_step, token, end_tokens))
        return time - 1, tf.where(has_step, parents, beams), tokens

    def walk() -> Any:
        start = (max_time - 1, last_beams, tf.TensorArray(step_ids.dtype, size=max_time))
        *_, tokens = tf.while_loop(lambda time, *_: time >= 0, step_back, start, back_prop=False)
        return tokens.stack()

    # With no step there would be no token to learn the shape from.
    tokens = tf.cond(max_time > 0, walk, lambda: step_ids)
    ends_before = tf.cumsum(tf.cast(tf.equal(tokens, end_token), tf.int32), exclusive=True)
    beams = tf.where_v2(ends_before > 0, end_token, tokens)
    beams.set_shape(step_ids.shape)
    return beams
