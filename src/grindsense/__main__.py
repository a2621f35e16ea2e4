"""`python -m grindsense`."""

import sys

from grindsense.cli.main import main

sys.exit(main())
