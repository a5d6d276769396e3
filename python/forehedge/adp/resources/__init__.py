"""Models whose state is a vector of amounts and whose stages are linear programs."""
