"""Times every feature of Weir through every interface, beside its peers.

docs/reference/benchmarks.md has the method.
"""

from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
