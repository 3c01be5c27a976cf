"""The latency of a kernel whose first frame comes only after its registers have been written."""

from laksa_hls.analysis.timing import Speed, first_frame, frame_ends
from laksa_hls.planning.design import Design
from laksa_hls.planning.feedback import needs_a_run
from laksa_hls.planning.timing_model import timing_model
from laksa_hls.ports import set_up_cycles


def once_set_up(design: Design, speed: Speed) -> Speed:
    """`speed` is that from a reset. Whatever needs no input, such as a border, runs ahead."""
    if design.timing or not (start := set_up_cycles(design.ports)):
        return speed
    actors, fifos = timing_model(design)
    depths = {fifo: channel.depth for channel, fifo in fifos.items()}
    for actor in (actor for actor in actors if actor.is_input):
        actor.warm_up = start
    if needs_a_run(actors, fifos):
        run = frame_ends(actors, depths, 1)
        return speed._replace(latency=run[0] - start) if run else speed
    times, is_exact = first_frame(actors, depths)
    end = max(times[actor][-1] for actor in actors if actor.is_output)
    return speed._replace(latency=end + 2 - start) if is_exact else speed
