"""What each release of Ray can do."""

import re

FIRST_WITH_TOKENS = (2, 52)


def predates_tokens(ray_version: str) -> bool:
    release = re.match(r"(\d{1,4})\.(\d{1,4})", ray_version)
    return release is not None and (int(release[1]), int(release[2])) < FIRST_WITH_TOKENS
