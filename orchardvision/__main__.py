"""`python -m orchardvision`."""

import sys

from orchardvision.cli import main

if __name__ == "__main__":
    sys.exit(main())
