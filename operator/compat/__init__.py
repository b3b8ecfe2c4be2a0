"""The released names that have moved. Importing this package makes them importable, and loads none of them.

table.py says where each one is now, and adapters/ has those whose shape has changed. top_level/ has a file for each
old module directly under ray_operator, which has no __init__.py to import this one; the wheel puts them there.
"""

import sys

from ray_operator.compat.finder import Finder

sys.meta_path.insert(0, Finder())
