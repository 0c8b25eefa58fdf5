"""Tidebell measured, beside its peers: python -m benchmarks"""
