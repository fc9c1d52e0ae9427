"""Build and time each variant of twin on the cases of bench/specialise.py, which has the options.

PYTHONPATH=bench python tests/device/time_twin_variants.py --half tuning
"""

import functools

import specialise

from clsize.analysis import twins
from clsize.analysis.parsing import parse
from clsize.device import driver
from clsize.device.description import describe, limits_of
from clsize.launch.resolving.inspection import ask_device


def variant_launchers(queue, case, _settings):
    """By name, each specialised twin and then the general one."""
    context, device = queue.context, queue.device
    ask = functools.partial(ask_device, context, device, case.options)
    reach = parse(case.source, case.options, case.kernel, ask, device.address_bits)
    parsed = twins.parsed_kernel(reach)
    outline = parsed.outline
    constants = tuple((index, int(case.arguments[index])) for index in outline.integers)
    memory = [id(case.arguments[index]) for index in outline.buffers]
    unaliased = all(memory.count(id(case.arguments[index])) == 1 for index in outline.written)
    offset = (0,) * len(case.size)
    facts = twins.Facts(case.size, offset, constants, unaliased)
    texts = twins.twin_variants(parsed, facts, describe(device))
    texts.append(twins.general_twin(parsed, len(case.size), describe(device)))
    launchers = {}
    for text in filter(None, texts):
        twin = driver.build_quietly(context, device, text.source.encode(), text.options, text.name)
        size, local_size, _ = text.launch(case.size, offset, limits_of(device, twin))
        extra = text.extra_arguments(case.size, offset)
        launchers[text.key] = specialise.launcher(queue, twin, size, local_size, extra)
    return launchers


if __name__ == "__main__":
    specialise.main(variant_launchers)
