import sys

from ray_operator.compat.finder import old_module

sys.modules[__name__] = old_module(__name__)
