"""These names have moved to dcnios.sidecar.transforms.base."""

from __future__ import annotations

from dcnios.sidecar.transforms.base import FILTERED as FILTERED
from dcnios.sidecar.transforms.base import Context as Context
