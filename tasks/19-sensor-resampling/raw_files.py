"""What each kind of sensor leaves on disk. Every good reading is recorded at its point as it is written."""

import gzip
import itertools
import math
import zlib
from collections import defaultdict
from collections.abc import Sequence

from site_model import DAY, KINDS, MONDAY, Site, Stay, stamp


def packed(text: str) -> bytes:
    return gzip.compress(text.encode(), 1, mtime=0)


def cut_short(text: str) -> bytes:
    packer = zlib.compressobj(wbits=31)
    return packer.compress(text.encode()) + packer.flush(zlib.Z_SYNC_FLUSH)


def hub_rows(received: int, device: str, readings: Sequence[tuple[int, int | None, str]]) -> str:
    """The firmware changes on Tuesday night."""
    if received < MONDAY + 2 * DAY:
        return "".join(
            f"{received},{device},{time},{status},{'' if centi is None else centi / 100}\n"
            for time, centi, status in readings
        )
    device = ":".join(device[start : start + 2] for start in range(0, 8, 2)).upper()
    return "".join(
        f"{device};{time}250;{received}000;{status.upper()};{'' if centi is None else centi}\n"
        for time, centi, status in readings
    )


def hub(site: Site, power_cut: bool) -> dict[str, bytes]:
    rng, uploads = site.rng, []
    faults: list[tuple[int | None, str]] = [(8500, "ok"), (-12700, "ok"), (None, "ok"), (1234, "crc")]
    for stay in itertools.chain.from_iterable(site.stays["hub"]):
        for times in itertools.batched(site.times(stay, KINDS["hub"][0]), 40):
            final: list[tuple[int, int | None, str]] = [(time, round(stay.sensed(time) * 100), "ok") for time in times]
            received, luck = times[-1] + rng.choice([2, 5, 9, 30, 30, 4000, 130000]), rng.random()
            if luck < 0.04:
                earlier = [(time, round(stay.sensed(time) * 100) + 300, "ok") for time in times]
                uploads.append((received, hub_rows(received, stay.device, earlier)))
                received += rng.choice([60, 90000])
            if luck < 0.02 or luck > 0.9:
                place = rng.randrange(len(final))
                final[place] = (times[place], *rng.choice(faults))
            uploads.append((received, hub_rows(received, stay.device, final)))
            for time, centi, status in final:
                if centi is not None and (centi, status) not in faults:
                    stay.record(time, centi / 100)
    # Several writers share a day's file, so even `received` is not in order within it.
    rng.shuffle(uploads)
    days = defaultdict(list)
    for received, text in uploads:
        days[received // DAY * DAY].append(text)
    files = {}
    for day, texts in days.items():
        old = day < MONDAY + 2 * DAY
        text = (
            "received,device,taken,status,temp_c\n" if old else "device;taken_ms;received_ms;status;temp_centi\n"
        ) + "".join(texts)
        name = f"hub/{stamp(day)[:10]}.csv.gz"
        if power_cut and day == MONDAY:
            files[name] = cut_short(f"{text}{day + DAY - 1},{site.stays['hub'][0][0].device},{day + DAY - 3},ok,-6")
        else:
            files[name] = packed(text)
    return files


def radio(site: Site) -> dict[str, bytes]:
    rng, chance = site.rng, site.rng.random
    gateways: dict[str, list[str]] = {"dock": [], "roof": [], "yard": []}
    choices = [names for size in (1, 2, 3) for names in itertools.permutations(gateways, size)][:11]
    for stays in site.stays["radio"]:
        counter = itertools.count(rng.randrange(5000))
        for stay in stays:
            device = stay.device.upper()
            for time in site.times(stay, KINDS["radio"][0]):
                fahrenheit, count = round(stay.sensed(time) * 1.8 + 32, 1), next(counter)
                stay.record(time, (fahrenheit - 32) / 1.8)
                fields = f"temp_f={fahrenheit},rh={60 + count % 30}i,fcnt={count}i"
                if count % 7 == 0:
                    fields = f"fcnt={count}i,temp_f={fahrenheit}"
                for delay, name in enumerate(choices[int(chance() * len(choices))]):
                    nanoseconds = f"{time + 2 * delay}{100_000_000 + int(chance() * 8e8)}"
                    gateways[name].append(f"climate,dev={device},gw={name} {fields} {nanoseconds}\n")
                if count % 90 == 0:
                    gateways["roof"].append(
                        f"health,dev={device},gw=roof battery_v=3.1,temp_f=71.6 {time + 9}000000000\n"
                    )
    files = {}
    for name, lines in gateways.items():
        bursts = ["".join(burst) for burst in itertools.batched(lines, 12)]
        rng.shuffle(bursts)
        files[f"radio/{name}.lp.gz"] = packed(f"# gateway {name}\n{''.join(bursts)}")
    return files


def read_out(site: Site, stays: list[Stay], start: int, end: int) -> str:
    # With a prime on the clock no stretched time is a whole second, so floating point cannot tip one over.
    clock = end - start + site.rng.choice([-1, 1]) * site.rng.randint(100, 400)
    while any(clock % divisor == 0 for divisor in range(2, math.isqrt(clock) + 1)):
        clock += 1
    lines = [
        "FROSTLOG 2 READ-OUT",
        f"Serial:      {stays[0].device.upper()}",
        f"Started:     {stamp(start)}",
        f"Read out:    {stamp(end)}",
        f"Clock shows: {clock // DAY}d {clock % DAY // 3600:02}:{clock % 3600 // 60:02}:{clock % 60:02}",
        "",
        "SECONDS TEMP",
    ]
    iced = site.rng.randrange(clock)
    for tick in range(30, clock, KINDS["logger"][0]):
        time = start + tick * (end - start) // clock
        stay = next(stay for stay in stays if time < stay.end)
        sixteenths = 0x7FFF if 0 <= tick - iced < 2500 or tick % 9990 == 0 else round(stay.sensed(time) * 16)
        if sixteenths != 0x7FFF:
            stay.record(time, sixteenths / 16)
        lines.append(f"{tick:07} {sixteenths & 0xFFFF:04X}")
    return "\r\n".join([*lines, "END", ""])


def loggers(site: Site) -> dict[str, bytes]:
    files = {}
    for stays in site.stays["logger"]:
        visit = site.rng.randint(MONDAY + DAY // 2, site.end - DAY // 2)
        for start, end in ((site.start, visit), (visit + site.rng.choice([300, 1500]), site.end)):
            files[f"loggers/dump-{site.rng.getrandbits(32):08x}.txt.gz"] = packed(read_out(site, stays, start, end))
    return files
