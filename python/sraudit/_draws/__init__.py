"""Answers a kernel's calls to its library's samplers with the engine's words, so that its results can be counted."""
