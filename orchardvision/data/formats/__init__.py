"""One reader per kind of label file, and finding out which kind a folder holds."""
