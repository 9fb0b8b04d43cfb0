"""General helpers for arrays, text, URLs and the compilation of kernels."""
