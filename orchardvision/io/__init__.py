"""Users' files and weight folders."""
