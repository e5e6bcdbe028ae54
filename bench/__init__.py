"""Benchmarks of the collection itself. See docs/reference/performance.md."""
