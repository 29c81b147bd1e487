"""Writing exports: tracing, quantising, and checking them against PyTorch."""
