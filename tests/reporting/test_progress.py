from laksa_hls.reporting import progress


def test_only_a_long_run_counts_its_frames(monkeypatch, capsys):
    monkeypatch.setattr(progress, "monotonic", iter([0, 1, 1.5, 0, 1, 4, 6, 16]).__next__)
    for counts in ([500, 2000], [100, 500, 700, 2000]):
        counter = progress.FrameCounter()
        for done in counts:
            counter(done, 2000)
    lines = capsys.readouterr().err.splitlines()
    assert lines == ["500 of 2,000 frames, 12 s left", "2,000 of 2,000 frames, in 16 s"]
