"""Everything that decides a run's result. Loads without TensorFlow.

`fields` declares each setting once. The flags, the checks, what a continued run inherits, the models'
keywords and the manual's table all come from there. `defaults` has the values, and `resolve` puts the two
together.
"""

from tfwv.settings.fields import RULES, Settings
from tfwv.settings.resolving import inheritance, resolve
from tfwv.settings.rule import Rule, flag

__all__ = ["RULES", "Rule", "Settings", "flag", "inheritance", "resolve"]
