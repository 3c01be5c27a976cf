"""Every rule can fail: each case edits real output, and names the rule that must then object."""

import re
from functools import cache

import pytest

from tests.compiling import KERNELS as KERNELS_FOLDER
from tests.compiling import kernel_path
from tests.vitis.emitting import hls_of
from tests.vitis.rules import RULES, violations, violations_of_vitis_rules

KERNELS = {
    "conv": (kernel_path("conv_nchw"), {"cpp": "flat"}),
    "packed": (kernel_path("conv_layer"), {"cpp": "flat", "interval": 33_000, "lut": 1500}),
    "histogram": (kernel_path("histogram"), {"cpp": "flat"}),
    "m_axi": (kernel_path("iir"), {"interface": "m_axi", "cpp": "flat"}),
    "layer": (kernel_path("conv_layer"), {"interval": 6000}),
    "loops": (kernel_path("histogram"), {}),
    "floats": (KERNELS_FOLDER / "float/atax.mlir", {}),
    "feedback": (kernel_path("echo"), {}),
    "frame": (kernel_path("sobel_1080p"), {"port_bits": 8}),
}
PIPELINE = r"#pragma HLS pipeline .*\n"
DATAFLOW = r"#pragma HLS dataflow\n"
RECEIVE, SEND = r"  receive_in0\(in0, .*\n", r"  send_out0\(\w+, out0.*\n"
HISTOGRAM_RAM = r"variable=output_r type=ram_s2p"
HISTOGRAM_STORE = r"output_r\[\w+\] = \w+;"


def edit(pattern, replacement, kernel="conv"):
    return kernel, pattern, replacement


def after(pattern, code, kernel="conv"):
    return edit(pattern, rf"\g<0>{code}\n", kernel)


def in_pipeline(code):
    return after(PIPELINE, code)


def in_region(code):
    return after(DATAFLOW, code)


def partitioned(shape, options, code):
    """An array with two ports a bank, in a loop of II 1."""
    return in_pipeline(f"int a{shape};\n#pragma HLS array_partition variable=a {options}\n{code}")


def filled(index, count):
    return f"for (int j = 0; j < {count}; ++j) {{ a{index} = trip; }}"


MUTATIONS = {
    "the_source_parses": [edit(r"tokens\.write\(token\);", "tokens.write(token")],
    # The language
    "no_heap_exception_pointer_trick_or_unbounded_loop": [
        in_pipeline(code)
        for code in ("new int[4];", "throw 1;", "while (trip) {}", "*(int*)&trip = 0;")
    ],
    "loops_and_functions_have_one_exit": [
        in_pipeline(f"if (trip == 3) {exit};") for exit in ("break", "return")
    ],
    "the_number_of_frames_is_in_no_product": [
        edit(r"laksa_times\(frames, (\d+)\)", r"frames * \1ULL", "m_axi")
    ],
    "only_amds_headers_are_included": [edit("namespace {", "#include <vector>\nnamespace {")],
    "variables_are_integers_tokens_or_streams": [
        in_pipeline("std::vector<int> list;"),
        in_pipeline("long double x;"),
    ],
    "only_parameters_are_pointers": [in_pipeline("int** rows;")],
    "arrays_have_constant_sizes": [in_pipeline("int row[trip];")],
    "calls_go_to_processes_or_to_blocking_library_methods": [
        in_pipeline('printf("here");'),
        in_pipeline("if (port.empty()) {}"),
        edit(r"multiply<DSP>", "std::multiplies<int>()", "floats"),
    ],
    "no_function_is_recursive": [in_pipeline("receive_in0(port, tokens);")],
    "integers_have_at_most_1024_bits_or_what_ap_int_max_w_allows": [
        edit(r"const ap_uint<\d+> data", "const ap_uint<1025> data"),
        in_pipeline("trip + ap_int<0>(0);"),
        in_pipeline("#define AP_INT_MAX_W 4096\nap_int<2048> late;"),
    ],
    # Pragmas
    "pragmas_are_known": [edit("HLS bind_op", "HLS bind_opp")],
    "options_are_known_and_have_valid_values": [
        edit("II=1", "II=0"),
        edit("style=flp", "style=flp rewind"),
        edit("impl=dsp", "core=dsp"),
        edit("offset=slave", "offset=master", "m_axi"),
    ],
    "required_options_are_given": [
        edit("type=complete", "type=cyclic"),
        edit(" dependent=true", "", "histogram"),
    ],
    "pragmas_stand_inside_what_they_act_on": [
        edit("namespace {", "#pragma HLS pipeline II=1\nnamespace {"),
        in_pipeline("if (trip) {\n#pragma HLS pipeline II=1\n}"),
        edit(r"constexpr int SLOT", "#pragma HLS interface mode=axis port=port\n\\g<0>"),
    ],
    "pragmas_name_a_variable_that_is_declared_and_in_scope": [
        edit(r"(.*ap_int.* ring\[.*\n)(.*#pragma.*\n)", r"\2\1"),
        in_region("#pragma HLS reset variable=ring"),
        edit("port=in0", "port=in9"),
    ],
    "pragmas_suit_their_variable": [
        edit("dim=2", "dim=3"),
        edit("type=rom_1p", "type=ram_1p"),
        in_region("#pragma HLS stream variable=in0 depth=2"),
        in_pipeline("#pragma HLS reset variable=trip"),
    ],
    "each_storage_type_has_an_implementation_that_exists": [
        edit(r"type=rom_1p impl=\w+", "type=rom_1p impl=srl")
    ],
    "no_dependence_is_denied": [edit("dependent=true", "dependent=false", "histogram")],
    "a_ram_that_a_written_loop_addresses_has_no_stated_distance": [
        after(
            PIPELINE + r"(?=.*output_r\[)",
            "#pragma HLS dependence variable=output_r type=inter distance=3 dependent=true",
            "loops",
        )
    ],
    # Dataflow
    "only_a_dataflow_region_calls_processes": [edit(DATAFLOW, "\n")],
    "a_region_holds_only_pragmas_declarations_and_calls": [
        edit(SEND, r"if (1) { \g<0> }"),
        in_region("in0.read();"),
    ],
    "a_regions_variables_are_neither_static_nor_initialised": [
        edit(r"hls::stream<.*> in0_fifo", r"static \g<0>"),
        in_region("int count = 0;"),
    ],
    "a_dataflow_loop_counts_and_is_all_that_its_function_does": [
        edit(rf"(?s)({DATAFLOW}.*)}}", r"for (int n = 4; n > 0; --n) {\n\1}}"),
        edit(rf"(?s)({DATAFLOW}.*)}}", r"int x; for (int n = 0; n < 4; ++n) {\n\1}}"),
    ],
    "a_region_is_not_pipelined": [in_region("#pragma HLS pipeline II=1 style=flp")],
    "arguments_are_whole_variables_of_the_parameters_type": [
        edit(r"receive_in0\(in0,", "receive_in0(in0[0],"),
        edit(r"(read_x\(\w+), x,", r"\1, x + 1,", "m_axi"),
        edit(r"hls::stream<.*> in0_fifo", "hls::stream<ap_uint<3>> in0_fifo"),
    ],
    "a_process_with_static_state_is_called_once": [edit(r"  conv1_window\(.*\n", r"\g<0>\g<0>")],
    "processes_share_no_variable": [edit("namespace {", "namespace { int shared[4];")],
    "a_channel_is_a_stream_with_a_stated_depth": [
        edit(r"#pragma HLS stream .*", ""),
        in_region("int frame[16];"),
        edit(r", \d+> in0_fifo", "> in0_fifo", "layer"),
    ],
    "a_channel_has_one_writer_and_one_reader": [
        edit(SEND, ""),
        edit(SEND, r"\g<0>\g<0>"),
        edit(r"tokens\.write\(token\);", ""),
        in_pipeline("tokens.read();"),
        edit(r"(regroup<\d+>\()(\w+), (\w+)", r"\1\3, \2", "layer"),
    ],
    "a_channels_writer_is_called_before_its_reader": [edit(rf"({RECEIVE})(.*\n)", r"\2\1")],
    "a_tasks_channels_last": [edit(r"hls_thread_local (hls::stream)", r"\1", "feedback")],
    "a_short_channel_is_a_shift_register": [edit(r"fifo impl=\w+", "fifo impl=lutram")],
    "a_stream_element_has_at_most_4096_bits": [
        in_region("hls::stream<lanes<ap_uint<8>, 513>> wide;")
    ],
    "only_ports_carry_axi_beats": [in_region("hls::stream<ap_axiu<8, 0, 0, 0>> beats;")],
    "a_port_belongs_to_one_process_and_has_one_direction": [
        edit(RECEIVE, r"\g<0>\g<0>"),
        edit(r"port\.write\(beat\);", "port.write(port.read());"),
        edit(r"= words\.read\(\)", "= buffer[0] + words.read()", "m_axi"),
    ],
    "each_port_has_the_interface_of_its_kind": [
        edit(r"#pragma .* port=in0", ""),
        edit(r"#pragma .*s_axilite port=x .*", "", "m_axi"),
        edit(r"#pragma .* port=\w*frames .*", "", "m_axi"),
    ],
    "the_block_protocol_is_stated_and_suits_the_ports": [
        edit(r"#pragma .* port=return", ""),
        edit(r"void conv_nchw\(", r"\g<0>int gain,"),
        edit("ap_ctrl_hs", "ap_ctrl_none", "m_axi"),
        edit(r"#pragma .*s_axilite port=return.*", "", "m_axi"),
    ],
    "beats_are_whole_bytes_and_memory_words_a_power_of_two_of_them": [
        edit(r"ap_axiu<\d+(.*& in0)", r"ap_axiu<12\1"),
        edit(r"ap_uint<\d+>\* x", "ap_uint<24>* x", "m_axi"),
    ],
    # Pipelines
    "all_work_is_inside_a_pipeline": [
        edit(PIPELINE, "\n"),
        edit(PIPELINE + r"(?=.*wire)", "\n", "loops"),
    ],
    "no_pipeline_is_inside_another": [
        after(r"slots: for .*\n", "#pragma HLS pipeline II=1 style=flp")
    ],
    "pipelines_flush": [edit("style=flp", "style=stp"), edit(" style=flp", "")],
    "a_pipelined_loop_runs_more_than_once": [edit(r"trip < \d+", "trip < 1")],
    "loops_under_a_pipeline_have_constant_trip_counts": [edit(r"i < \d+", "i < trip")],
    "unrolling_makes_at_most_4096_copies": [
        edit(r"i < \d+", "i < 4097"),
        in_pipeline("for (int j = 0; j < 65; ++j) { for (int k = 0; k < 64; ++k) {} }"),
    ],
    "partitioning_makes_at_most_4096_banks": [partitioned("[64][65]", "type=complete dim=0", "")],
    "a_reshaped_word_has_at_most_65536_bits": [edit(r"( ring\[\d+\])\[\d+\];", r"\1[8193];")],
    "no_array_is_filled_ahead_of_its_pipeline": [edit("beats:", "int a[8] = {0}; beats:")],
    "a_static_register_with_an_initial_value_is_reset": [
        edit(r"#pragma HLS reset .*", "", "histogram")
    ],
    "each_bank_and_stream_has_ports_enough_for_the_ii": [
        edit("type=ram_1wnr", "type=ram_s2p"),
        edit(r"#pragma HLS array_reshape variable=weights .*", "", "packed"),
        edit(r"#pragma HLS array_partition variable=ring_word .*", ""),
        edit(HISTOGRAM_RAM, "variable=output_r type=ram_1p", "histogram"),
        after(HISTOGRAM_STORE, "output_r[0] = 0;", "histogram"),
        partitioned("[16]", "type=cyclic factor=4", filled("[j * 4]", 3)),
        partitioned("[16]", "type=block factor=4", filled("[j]", 4)),
        partitioned("[16][4]", "type=complete dim=2", filled("[j][trip]", 3)),
        edit(r"tokens\.write\(token\);", r"for (int j = 0; j < 2; ++j) { \g<0> }"),
        edit(r"buffer\[trip\]", r"\g<0> + buffer[trip + 1]", "m_axi"),
        edit(r"#pragma HLS array_reshape variable=weights .*", "", "layer"),
        edit(r"(variable=weights type=cyclic factor=)\d+", r"\g<1>1", "layer"),
        edit(r"output_out\.write\(.*", r"\g<0>\n\g<0>", "loops"),
    ],
    # The plan
    "each_channel_has_the_depth_and_storage_of_the_plan": [
        edit(r"depth=\d+", "depth=31"),
        edit(r"\d+> in0_fifo", "31> in0_fifo", "layer"),
        edit("impl=srl", "impl=bram", "layer"),
    ],
    "products_take_dsps_in_just_the_processes_that_have_them": [
        edit("multiply<DSP>", "multiply<FABRIC>", "floats"),
        edit(r"class_r \+ 1", "multiply<DSP>(class_r, 3)", "loops"),
        edit("PackedSums<", "Lanes<", "layer"),
    ],
    "block_ram_is_in_just_the_processes_that_have_it": [
        edit(r"(?s).*", lambda whole: whole[0].replace("BRAM", "LUTRAM"), "frame"),
        edit("type=ram_s2p impl=lutram", "type=ram_s2p impl=bram", "loops"),
    ],
    "each_pipeline_has_an_ii_of_the_plan": [edit(r"II=1(?=.*\n.*wire)", "II=2", "loops")],
    "a_float_port_carries_floats": [
        edit(r"(?s).*", lambda whole: re.sub(r"\bfloat\b", "ap_int<32>", whole[0]), "floats")
    ],
    # Style
    "lines_have_at_most_120_columns": [after(PIPELINE, "//" + "." * 119, "loops")],
    "a_line_has_one_statement": [after(PIPELINE, "int low = 0; int high = 0;", "loops")],
    "no_name_is_told_from_another_by_a_counter_alone": [
        after(PIPELINE, "int sum;\nint sum_2;", "loops"),
        after(PIPELINE, "int tap6;\nint tap7;", "loops"),
        edit("output_out_elements:", "elements_2:", "loops"),
    ],
}
# Each is a step short of a mutation above.
HARMLESS = [
    edit(r"const ap_uint<\d+> data", "const ap_uint<1024> data"),
    edit(rf"(?s)({DATAFLOW}.*)}}", r"for (int n = 0; n < 4; ++n) {\n\1}}"),
    edit(r"i < \d+", "i < 4096"),
    partitioned("[64][64]", "type=complete dim=0", ""),
    partitioned("[16]", "type=cyclic factor=4", filled("[j]", 8)),
    partitioned("[16][4]", "type=complete dim=2", filled("[trip][j]", 4)),
    edit(rf"(?s){HISTOGRAM_RAM}(.*?)II=1", r"variable=output_r type=ram_1p\1II=2", "histogram"),
]


@cache
def real_output(kernel):
    source, options = KERNELS[kernel]
    return hls_of(source, **options)


def edited(kernel, pattern, replacement):
    files, report = real_output(kernel)
    name = f"{report['top']}.cpp"
    text, count = re.subn(pattern, replacement, files[name], count=1)
    assert count, f"the output no longer has {pattern}"
    return files | {name: text}, report


@pytest.mark.parametrize("kernel", KERNELS)
def test_no_rule_objects_to_the_real_output(kernel):
    assert violations(*real_output(kernel)) == {}


def test_every_rule_has_a_mutation():
    assert list(MUTATIONS) == RULES


@pytest.mark.parametrize(
    ("rule", "position"),
    [(rule, position) for rule, edits in MUTATIONS.items() for position in range(len(edits))],
)
def test_the_rule_objects(rule, position):
    assert rule in violations(*edited(*MUTATIONS[rule][position]))


@pytest.mark.parametrize("position", range(len(HARMLESS)))
def test_no_rule_objects_within_the_limits(position):
    assert violations_of_vitis_rules(*edited(*HARMLESS[position])) == {}
