"""Typed columns to numbers: screening, encoding, text and pretrained models."""
