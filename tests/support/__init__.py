"""What the tests and the benchmarks share: the public data, a server and a browser."""
