"""Embedders, rerankers and tokenizers, and the download and preparation of their models.

Getting a model, which is done outside the seal:
    download        fetches its files from the hub
    prepare         turns them into a folder that is ready to run, with the help of
    spec_reader     which reads how the model wants to be run, and
    graph           which builds its int8 ONNX graph with `graph_builder`
    model_cache     finds the prepared models

Running one:
    encoder         runs a prepared model for `onnx_embedder`, `cross_encoder` and `tokenizers`
    torch_embedder  runs any model through sentence-transformers
    served          uses the models of a server
    hashing         needs no model

Around any embedder:
    checked         lets only sound vectors through
    calibration     learns what its cosines mean
"""
