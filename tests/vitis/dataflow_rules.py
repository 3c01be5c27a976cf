"""Canonical dataflow regions, their streams, and the top's ports."""

from collections import Counter

from tests.vitis.cpp import text

_BLOCK_PROTOCOLS = {"ap_ctrl_none", "ap_ctrl_hs", "ap_ctrl_chain", "s_axilite"}
_LONGEST_SHIFT_REGISTER = 32


def only_a_dataflow_region_calls_processes(kernel):
    for call in (call for call in kernel.calls if call.name in kernel.functions):
        is_process = any(each.is_stream for each in kernel.functions[call.name].parameters)
        if is_process and not call.scope.pragma("dataflow"):
            yield call


def a_region_holds_only_pragmas_declarations_and_calls(kernel):
    for region in _regions(kernel):
        calls = [call.node.parent for call in _calls(kernel, region)]
        for statement in _statements(region):
            if statement.type != "declaration" and statement not in calls:
                yield statement


def a_regions_variables_are_neither_static_nor_initialised(kernel):
    for variable in _channels(kernel):
        is_only_named = variable.is_stream and text(variable.value or variable.node)[0] == "("
        if "static" in variable.qualifiers or (variable.value and not is_only_named):
            yield variable


def a_dataflow_loop_counts_and_is_all_that_its_function_does(kernel):
    for loop in (region for region in _regions(kernel) if region.kind == "loop"):
        is_alone = loop.parent is loop.function and len(_statements(loop.function)) == 1
        if not is_alone or loop.bound is None or loop.counter.type.name != "int":
            yield loop


def a_region_is_not_pipelined(kernel):
    return (region for region in _regions(kernel) if region.pipeline)


def arguments_are_whole_variables_of_the_parameters_type(kernel):
    for region in _regions(kernel):
        for call in _calls(kernel, region):
            given = [region.find(text(argument)) for argument in call.arguments]
            wanted = kernel.functions[call.name].parameters
            if None in given or [one.passed_type for one in given] != [one.type for one in wanted]:
                yield call


def a_process_with_static_state_is_called_once(kernel):
    calls = Counter(call.name for call in kernel.calls)
    for variable in kernel.variables:
        if "static" in variable.qualifiers and calls[variable.scope.function.name] > 1:
            yield variable


def processes_share_no_variable(kernel):
    outside = (one for one in kernel.variables if not one.scope.function)
    return (one for one in outside if not one.qualifiers & {"const", "constexpr"})


def a_channel_is_a_stream_with_a_stated_depth(kernel):
    """An array between processes would also rule out `ap_ctrl_none`."""
    return (one for one in _channels(kernel) if not (one.is_stream and one.depth))


def a_channel_has_one_writer_and_one_reader(kernel):
    for channel in _channels(kernel):
        if sorted(_uses(kernel, channel)) != [["read"], ["write"]]:
            yield channel


def a_channels_writer_is_called_before_its_reader(kernel):
    """Unless it is a task's."""
    backward = (one for one in _channels(kernel) if _uses(kernel, one) == [["read"], ["write"]])
    return (one for one in backward if one.name not in kernel.lasting)


def a_tasks_channels_last(kernel):
    for call in (call for call in kernel.calls if call.name in kernel.tasks):
        if not {text(argument) for argument in call.arguments} <= kernel.lasting:
            yield call


def a_short_channel_is_a_shift_register(kernel):
    """A FIFO in LUT RAM takes a cycle longer, and more registers."""
    for channel in _channels(kernel):
        storage = channel.pragma("bind_storage")
        is_short = channel.is_stream and (channel.depth or 0) <= _LONGEST_SHIFT_REGISTER
        if is_short and storage and storage.options["impl"] == "lutram":
            yield storage


def a_stream_element_has_at_most_4096_bits(kernel):
    return (one for one in kernel.variables if one.is_stream and one.type.bits > 4096)


def only_ports_carry_axi_beats(kernel):
    streams = (one for one in _channels(kernel) if one.is_stream)
    return (one for one in streams if one.type.arguments[0].name == "ap_axiu")


def a_port_belongs_to_one_process_and_has_one_direction(kernel):
    for port in (one for one in kernel.top.parameters if one.is_stream or one.is_pointer):
        if _uses(kernel, port) not in ([["read"]], [["write"]]):
            yield port


def each_port_has_the_interface_of_its_kind(kernel):
    """The defaults differ between Vitis's flows."""
    for port in kernel.top.parameters:
        wanted = {"m_axi", "s_axilite"} if port.is_pointer else {"s_axilite"}
        wanted = {"ap_none"} if _is_flag(port) else wanted
        if _modes(kernel, port.name) != ({"axis"} if port.is_stream else wanted):
            yield port


def the_block_protocol_is_stated_and_suits_the_ports(kernel):
    modes = _modes(kernel, "return")
    others = (port for port in kernel.top.parameters if not (port.is_stream or _is_flag(port)))
    may_run_freely = all(port.pragma("stable") for port in others)
    suits = may_run_freely or ("s_axilite" in modes and "ap_ctrl_none" not in modes)
    if not (modes and modes <= _BLOCK_PROTOCOLS and suits):
        yield kernel.top


def beats_are_whole_bytes_and_memory_words_a_power_of_two_of_them(kernel):
    for port in kernel.top.parameters:
        if port.is_stream and port.type.bits % 8:
            yield port
        if port.is_pointer and port.type.bits not in (8, 16, 32, 64, 128, 256, 512, 1024):
            yield port


def _is_flag(port):
    return text(port.node).startswith("bool&")


def _regions(kernel):
    return [scope for scope in kernel.scopes if scope.pragma("dataflow")]


def _statements(scope):
    body = scope.node.child_by_field_name("body").named_children
    return [node for node in body if node.type not in ("comment", "preproc_call")]


def _calls(kernel, region):
    return [one for one in kernel.calls if one.scope is region and one.name in kernel.functions]


def _channels(kernel):
    for region in _regions(kernel):
        for variable in region.variables.values():
            if not variable.is_parameter and variable is not region.counter:
                yield variable


def _uses(kernel, variable):
    """For each process that it is handed to, in order: `read`, `write`, both or neither."""
    own = {"write" if one.is_write else "read" for one in variable.accesses}
    uses = [sorted(own)] if own else []
    for call in (one for one in kernel.calls if one.name in kernel.functions):
        pairs = zip(call.arguments, kernel.functions[call.name].parameters, strict=False)
        for argument, parameter in pairs:
            if call.scope.find(text(argument)) is variable:
                uses += _uses(kernel, parameter) or [[]]
    return uses


def _modes(kernel, port):
    interfaces = (one.options for one in kernel.top.pragmas if one.name == "interface")
    return {options["mode"] for options in interfaces if options["port"] == port}
