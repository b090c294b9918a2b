"""Embedders, rerankers and tokenizers: texts go in, and vectors, scores or counts come out.

`onnx_models` runs a prepared model, in a `model_process` of its own. `torch_embedder` runs any
through sentence-transformers, and `served/` those of a server; `hashing` needs none. Around any
embedder, `checked` lets only sound vectors through, and `calibration` learns what its cosines mean.
"""
