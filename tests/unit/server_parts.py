"""DIMMs, RAPL, EDAC and throttle counters for a made-up machine, as firmware, udev and the kernel show them."""

import struct

from .machine import CPU

UDEV, SMBIOS = "run/udev/data/+dmi:id", "sys/firmware/dmi/tables/DMI"
EDAC, POWERCAP = "sys/devices/system/edac/mc", "sys/class/powercap"
SERIAL, ASSET_TAG = "416433E9", "TAG-98765"
# By slot, in GiB.
FULL = {"A1": 32, "A2": 0, "B1": 32}


def memory_device(locator, bank, size, extended=0, speed=3200, length=0x28):
    """An SMBIOS structure of type 17, for a DIMM of two ranks that is rated for 3200 MT/s."""
    fields = bytearray(0x28)
    fields[0:2] = 17, length
    fields[0x10], fields[0x11], fields[0x18], fields[0x19], fields[0x1B] = 1, 2, 3, 4, 2
    for place, kind, value in ((0x0C, "<H", size), (0x15, "<H", 3200), (0x1C, "<I", extended), (0x20, "<H", speed)):
        struct.pack_into(kind, fields, place, value)
    return bytes(fields[:length]) + "\0".join([locator, bank, SERIAL, ASSET_TAG, "\0"]).encode()


def write_smbios(machine, devices):
    bios, without_strings, end = b"\0\5\0\0\1Lab\0\0", b"\x20\4\1\0\0\0", b"\x7f\4\2\0\0\0"
    machine.write(SMBIOS, bios + without_strings + b"".join(devices) + end)


def add_dimms(machine, slots=FULL, speed=3200):
    write_smbios(machine, [memory_device(slot, "P0", gib and 0x7FFF, gib << 10, speed) for slot, gib in slots.items()])
    lines = ["I:1634012", "E:MEMORY_ARRAY_LOCATION=System Board Or Motherboard"]
    for number, (slot, gib) in enumerate(slots.items()):
        values = {"SIZE": gib << 30} if gib else {"PRESENT": 0}
        values.update(LOCATOR=slot, BANK_LOCATOR="P0", SERIAL_NUMBER=SERIAL, ASSET_TAG=ASSET_TAG, RANK=2)
        values.update(SPEED_MTS=3200, CONFIGURED_SPEED_MTS=speed, VOLATILE_SIZE=1)
        lines += [f"E:MEMORY_DEVICE_{number}_{key}={value}" for key, value in values.items()]
    machine.write(UDEV, "\n".join(lines))


def add_rapl(machine):
    machine.write(f"{POWERCAP}/intel-rapl/enabled", 1)
    for socket in range(len(machine.sockets)):
        for zone, name, limit in ((f"{socket}", f"package-{socket}", 205), (f"{socket}:0", "dram", 0)):
            files = {"name": name, "enabled": int(limit > 0), "energy_uj": 123456, "constraint_0_name": "long_term"}
            files.update(constraint_0_power_limit_uw=limit * 10**6, constraint_0_time_window_us=limit and 999424)
            for file, content in files.items():
                machine.write(f"{POWERCAP}/intel-rapl:{zone}/{file}", content)


def add_edac(machine, corrected=0, uncorrected=0):
    """The errors are all in the second controller's DIMM."""
    for controller in (0, 1):
        files = {
            "dimm0/size": 32768,
            "dimm0/dimm_location": "channel 0 slot 0 ",
            "dimm0/dimm_label": f"P{controller}_A",
        }
        for name, count in (("ce_count", corrected * controller), ("ue_count", uncorrected * controller)):
            files.update({name: count, f"dimm0/dimm_{name}": count})
        for name, content in files.items():
            machine.write(f"{EDAC}/mc{controller}/{name}", content)


def add_throttling(machine, package=0, core=0):
    """The last socket and the last core have been throttled. Each of their CPUs says so."""
    for cpu in machine.cpus:
        directory = f"{CPU}/cpu{cpu}/thermal_throttle"
        machine.write(f"{directory}/package_throttle_count", package * (cpu in machine.sockets[-1]))
        machine.write(f"{directory}/core_throttle_count", core * (cpu in machine.cpus[-2:]))


def add_all(machine):
    for add in (add_dimms, add_rapl, add_edac, add_throttling):
        add(machine)
    return machine
