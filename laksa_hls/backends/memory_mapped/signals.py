"""The AXI ports that Vitis gives a kernel. Every bus has all five channels, used or not."""

from collections.abc import Sequence
from typing import NamedTuple

from laksa_hls.backends.memory_mapped.layout import Bus, control_address_bits
from laksa_hls.ports import Port

CONTROL = "s_axi_control"

_ADDRESS = {"ADDR": 64, "ID": 1, "LEN": 8, "SIZE": 3, "BURST": 2, "LOCK": 2, "CACHE": 4}
_ADDRESS |= {"PROT": 3, "QOS": 4, "REGION": 4, "USER": 1}
_FROM_MASTER = ("AW", "W", "AR")


class AxiSignal(NamedTuple):
    prefix: str
    role: str
    """Such as `AWVALID`."""
    bits: int
    is_output: bool
    """Of the kernel."""

    @property
    def name(self) -> str:
        return f"{self.prefix}_{self.role}"


def bus_signals(bus: Bus) -> list[AxiSignal]:
    channels = {
        "AW": _ADDRESS,
        "W": {"DATA": bus.bits, "STRB": bus.bits // 8, "LAST": 1, "ID": 1, "USER": 1},
        "AR": _ADDRESS,
        "R": {"DATA": bus.bits, "LAST": 1, "ID": 1, "USER": 1, "RESP": 2},
        "B": {"RESP": 2, "ID": 1, "USER": 1},
    }
    return _signals(bus.name, channels, is_master=True)


def control_signals(ports: Sequence[Port]) -> list[AxiSignal]:
    return lite_signals(control_address_bits(ports))


def lite_signals(address_bits: int) -> list[AxiSignal]:
    address = {"ADDR": address_bits}
    channels = {
        "AW": address,
        "W": {"DATA": 32, "STRB": 4},
        "AR": address,
        "R": {"DATA": 32, "RESP": 2},
        "B": {"RESP": 2},
    }
    return _signals(CONTROL, channels, is_master=False)


def _signals(
    prefix: str, channels: dict[str, dict[str, int]], *, is_master: bool
) -> list[AxiSignal]:
    signals = []
    for channel, payload in channels.items():
        sends = (channel in _FROM_MASTER) == is_master
        for field, bits in {"VALID": 1, "READY": 1, **payload}.items():
            signals.append(AxiSignal(prefix, channel + field, bits, sends != (field == "READY")))
    return signals
