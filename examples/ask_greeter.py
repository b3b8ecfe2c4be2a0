"""Call the service of rayservice.yaml ten times a second, until its answer has changed for good. Runs in a pod."""

import time
from http.client import HTTPException
from urllib.request import urlopen

ENOUGH = 100  # answers in a row from the new version

answers: list[str] = []
requests = failed = new_in_a_row = 0
while new_in_a_row < ENOUGH:
    requests += 1
    time.sleep(0.1)
    try:
        with urlopen("http://greeter-serve-svc:8000", timeout=30) as reply:
            answer = reply.read().decode().strip()
    except (OSError, HTTPException) as error:
        failed += 1
        print(f"failed: {error}", flush=True)
        continue
    if answer not in answers:
        answers.append(answer)
        print(answer, flush=True)
    new_in_a_row = 0 if answer == answers[0] else new_in_a_row + 1
print(f"{requests} requests, {failed} failed")
