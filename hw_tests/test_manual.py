import pytest

from tests.manual import assert_transcript_holds, transcripts


@pytest.mark.parametrize("transcript", transcripts(simulating=True), ids=lambda text: text[12:60])
def test_transcript(transcript, tmp_path):
    assert_transcript_holds(transcript, tmp_path)
