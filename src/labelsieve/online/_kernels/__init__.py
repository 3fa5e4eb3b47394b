"""The learners' models, compiled. Each file holds one part: its arrays, and kernels over them.

Kernels allocate nothing and see only numbers. Arrays over features or classes are padded with
zeros to whole `Lanes`, and keep their layout when they grow.
"""
