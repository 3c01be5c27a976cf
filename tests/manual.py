"""Runs the examples in the manual."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def transcripts(*, simulating):
    every = (block for page in sorted(ROOT.glob("docs/*.md")) for block in blocks(page, "console"))
    return [block for block in every if block.startswith("$ laksa-hls verify") == simulating]


def assert_transcript_holds(transcript, folder):
    """A line of three dots stands for any lines."""
    command, *lines = transcript.splitlines()
    (folder / "examples").symlink_to(ROOT / "examples")
    arguments = [sys.executable, "-m", "laksa_hls", *shlex.split(command)[2:]]
    done = subprocess.run(arguments, cwd=folder, capture_output=True, text=True)
    printed = [line for line in (done.stdout + done.stderr).splitlines() if line[-3:] != "..."]
    pattern = "".join(r"(.*\n)*" if line == "..." else re.escape(line) + "\n" for line in lines)
    assert re.fullmatch(pattern, "\n".join([*printed, ""])), done.stdout + done.stderr
