"""Bytes go in and text comes out; text goes in and its keyword terms come out, in any language."""
