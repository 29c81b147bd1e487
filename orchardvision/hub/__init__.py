"""Weight folders: on disk, inside the package, and on the Hugging Face Hub."""
