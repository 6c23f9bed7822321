"""Drops the sample statement into the running workflow's input folder, and prints what comes out."""

import shutil
import sys
import time
from pathlib import Path

HERE = Path(__file__).parent
name = f"statement-{time.strftime('%Y%m%d-%H%M%S')}.txt"
dropped, result = HERE / "data" / "in" / name, HERE / "data" / "out" / f"{name}.jsonl"

dropped.parent.mkdir(parents=True, exist_ok=True)
shutil.copy(HERE / "statement.txt", dropped)
print(f"Dropped in {dropped}", flush=True)
deadline = time.monotonic() + 60
while not result.exists():
    if time.monotonic() > deadline:
        sys.exit(f"Nothing came out in a minute. See `dcnios-cli status -f {HERE / 'workflow.yaml'}`.")
    time.sleep(0.1)
print(f"Out came {result}:\n\n{result.read_text(encoding='utf-8')}", end="")
