"""The learners' models, compiled. Each file holds one part: its arrays, and kernels over them.

Kernels allocate nothing and see only numbers. Arrays over features or classes are padded with
zeros to whole `Lanes`, and keep their layout when they grow.

A constant that names no paper is empirical, and its comment says what it trades off. The learners'
were chosen on the benchmarks' real and short streams; five other streams played no part in that.
"""
