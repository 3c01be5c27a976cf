"""The timetables' depths and figures, against a token-by-token simulation."""

import pytest

from laksa_hls.analysis.timing import issues, simulate
from laksa_hls.errors import InputError, LaksaWarning
from laksa_hls.planning.depths import size_channels
from tests.analysis.networks import random_network
from tests.compiling import compile_kernel, compile_text, kernel_path


@pytest.mark.parametrize("seed", range(60))
def test_the_depths_cost_neither_latency_nor_interval(seed):
    actors = random_network(seed)
    depths, speed = size_channels(actors)
    sized = simulate(actors, depths, 60)
    endless = simulate(actors, dict.fromkeys(depths, 1000), 2)
    assert sized.latency == endless.latency == speed.latency
    assert sized.interval <= speed.interval
    ends = {frame: cycle for actor, frame, cycle in issues(actors, depths, 60) if actor.is_output}
    assert ends[59] - ends[0] <= 59 * speed.interval + speed.latency


def depth_of(report, name):
    return next(channel.depth for channel in report.channels if channel.name == name)


def test_a_bypass_is_as_deep_as_it_must_be_and_no_deeper():
    report = compile_kernel("shifted_difference").report
    deepest = max(report.channels, key=lambda channel: channel.depth)
    assert 40 <= deepest.depth <= 44
    shallower = compile_kernel("shifted_difference", channels={deepest.name: deepest.depth - 2})
    assert shallower.report.interval > report.interval


def test_a_depth_that_deadlocks_is_refused_with_the_depth_needed():
    text = kernel_path("shifted_difference").read_text().replace("channel()", "channel(4)")
    with pytest.raises(
        InputError, match=r"depth of 4 for channel `\w+` deadlocks.* needs 4\d"
    ) as caught:
        compile_text(text)
    assert "dfg.channel(4)" in text.splitlines()[caught.value.location.line - 1]


def test_a_pinned_depth_is_kept_unless_it_misses_the_interval():
    report = compile_kernel("shifted_difference", channels={"late": 1}).report
    assert depth_of(report, "late") == 1
    assert report.interval > 240
    with pytest.raises(
        InputError, match=r"`late` slows the kernel to \d+ cycles a frame; it needs"
    ):
        compile_kernel("shifted_difference", channels={"late": 1}, interval=240)


def test_an_unknown_channel_is_refused():
    with pytest.raises(InputError, match="no channel `lost`"):
        compile_kernel("shifted_difference", channels={"lost": 4})


def test_a_pin_on_a_channel_that_the_plan_does_without_only_warns():
    with pytest.warns(LaksaWarning, match="no channel `gone_out`"):
        assert compile_kernel("fir", channels={"gone_out": 4}).report.interval
