"""`python -m toolcourse.cli` is `toolcourse`."""

import sys

from toolcourse.cli import main

sys.exit(main())
