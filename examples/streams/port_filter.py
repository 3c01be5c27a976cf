"""Passes the payload of packets for one port, with a checksum. Any other packet leaves empty."""

import numpy as np

from laksa_hls.ops import Parameter, kernel, scan, u8, u16, up_to


def crc8(remainder, byte):
    remainder = remainder ^ byte
    for _ in range(8):
        remainder = (remainder << 1 ^ np.where(remainder & 0x80, 0x07, 0)) & 0xFF
    return remainder, None


@kernel
def port_filter(packet: u8[up_to(1500)], port: Parameter[u16]):
    is_ours = (packet[2] << 8 | packet[3]) == port
    payload = packet[8:]
    checksum, _ = scan(crc8, np.uint8(0), payload)
    passed = np.repeat(np.concatenate([payload, checksum[None]]), is_ours)
    return passed
