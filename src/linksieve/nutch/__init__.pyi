# The public names. lazy_loader reads this list at run time, and type checkers read it too.

from .conf import NutchConf as NutchConf
from .filters import DomainDenylistURLFilter as DomainDenylistURLFilter
from .filters import DomainURLFilter as DomainURLFilter
from .filters import PrefixURLFilter as PrefixURLFilter
from .filters import SuffixURLFilter as SuffixURLFilter
from .filters import URLFilter as URLFilter
from .filters import UrlValidator as UrlValidator
from .patternfilters import AutomatonURLFilter as AutomatonURLFilter
from .patternfilters import FastURLFilter as FastURLFilter
from .patternfilters import RegexURLFilter as RegexURLFilter
from .seeds import read_seeds as read_seeds
